-- Removes items that `list_for_sweep.lua` has listed. Each is its place, its handle and the id of
-- its submission. That id is checked again, because a request id can pass to a new submission.

local remove = {}

local function remove_trail(request_id, submission)
  if submission_of_trail(request_id) == submission then
    redis.call("DEL", key("trail", request_id))
  end
end

function remove.staged(request_id, submission)
  local run = read_fields(key("run", request_id), "record_id", "submission")
  if run and run.submission == submission then
    unstage(request_id)
    redis.call("SET", mark_key("retired", run.record_id, request_id), FORMAT, "PX", RETIRED_MS)
  end
  remove_trail(request_id, submission)
end

function remove.window(text, submission)
  remove_from_window(text)
  remove_trail(cjson.decode(text).request_id, submission)
end

function remove.results(id)
  redis.call("XDEL", key("results"), id)
end

function remove.events(id)
  -- Once the stream is shorter, its length no longer tells readers that it has been trimmed.
  if redis.call("XLEN", key("events")) >= tonumber(args.max_events) then
    redis.call("SET", key("events-trimmed"), FORMAT)
  end
  redis.call("XDEL", key("events"), id)
end

count_sweep_step()
for _, item in ipairs(cjson.decode(args.items)) do
  remove[item[1]](item[2], item[3])
end
