-- Removes an old submission that the database has. Returns 0, and changes nothing, if it is no
-- longer in `args.state`, in which it was read. `args.runs` says what becomes of each run.

local submission_key = key("submission", args.id)
if not is_old_submission(args.id) then
  return 1
elseif old_state(args.id) ~= args.state then
  return 0
end

-- The run keeps its lease, its attempts and its trail.
local function stage_in_place(run, record_id)
  redis.call("HSET", key("run", run.request_id), "record_id", record_id)
  redis.call("HDEL", key("run", run.request_id), "webhooks", "reserved_for")
  hold_staged(submission_key)
  if run.assignment then
    hold_staged(key("assignment", run.assignment))
  end
end

local function remove(run, keeps_streams)
  remove_from_lanes(run)
  redis.call("UNLINK", key("run", run.request_id), key("packed-trail", run.request_id))
  redis.call("ZREM", key("given-up"), run.request_id)
  for _, name in ipairs(cjson.decode(run.webhooks or "[]")) do
    redis.call("ZREM", key("webhook-calls", name), run.request_id)
  end
  if not keeps_streams then
    remove_streams(run.request_id, run.result_id)
    return
  end
  -- Old runs join the window at its far end, so that they push out no result of live work.
  add_to_window(run.request_id, run.result_id)
  redis.call("LMOVE", key("window"), key("window"), "RIGHT", "LEFT")
  shrink_window(32, remove_recorded_trail)
end

local submission = read_fields(submission_key, "user", "external_assignment_id", "files")
local is_staged = false
for _, given in ipairs(cjson.decode(args.runs)) do
  local request_id, fate, record_id = unpack(given)
  local run = read_fields(key("run", request_id), "request_id", "lane", "assignment", "webhooks", "result_id")
  if fate == "stage" then
    stage_in_place(run, record_id)
    is_staged = true
  else
    remove(run, fate == "keep_streams")
  end
end

for _, index in ipairs(indexes_of(submission)) do
  redis.call("ZREM", index, args.id)
end
if is_staged then
  redis.call("HDEL", submission_key, "run", "runs", "files", "user", "external_assignment_id")
  redis.call("HSET", submission_key, "body", args.body)
else
  redis.call("UNLINK", submission_key)
end
-- Other submissions that have the same files find them in the database.
if args.has_files and redis.call("SISMEMBER", key("unimported"), key("files", submission.files)) == 0 then
  redis.call("UNLINK", key("files", submission.files))
end
return 1
