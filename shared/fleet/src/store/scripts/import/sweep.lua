-- Removes those of `args.keys` that are left of the old records once every submission has moved:
-- indexes, shared texts, and the parts of what had expired. With `args.is_last` the import then
-- ends. Returns 0, and changes nothing, if a submission has yet to move.

if redis.call("EXISTS", key("submissions")) == 1 or not has_catalog_moved() then
  return 0
end

local OLD_KINDS = {}
for kind in ([[config template regrade regrade-runs regrades files user-submissions given-up
  assignment-submissions webhook webhook-calls reserved retention packed-trail packed-to
  unpacked-regrade-runs]]):gmatch("%S+") do
  OLD_KINDS[kind] = true
end

local in_window

local function is_in_window(request_id)
  if not in_window then
    in_window = {}
    for _, item in ipairs(redis.call("LRANGE", key("window"), 0, -1)) do
      in_window[cjson.decode(item).request_id] = true
    end
  end
  return in_window[request_id]
end

local function sweep_run(request_id)
  local run_key = key("run", request_id)
  local record_id, id, lane, result_id =
    unpack(redis.pcall("HMGET", run_key, "record_id", "submission", "lane", "result_id"))
  if id and not record_id and not is_old_submission(id) then
    redis.call("UNLINK", run_key)
    remove_from_lanes({ request_id = request_id, lane = lane or "" })
    remove_streams(request_id, result_id)
  end
end

for _, name in ipairs(cjson.decode(args.keys)) do
  local kind, rest = name:sub(#args.namespace + 2):match("^([^:]*):?(.*)$")
  if redis.call("SISMEMBER", key("unimported"), name) == 0 then
    if OLD_KINDS[kind] then
      redis.call("UNLINK", name)
    elseif kind == "run" then
      sweep_run(rest)
    elseif kind == "trail" and not is_in_window(rest) then
      remove_recorded_trail(rest)
    elseif kind == "assignment" and (tonumber(redis.pcall("HGET", name, "staged")) or 0) > 0 then
      redis.call("HDEL", name, "holders")
    elseif kind == "assignment" then
      redis.call("UNLINK", name)
    elseif kind == "submission" and tonumber(rest) and is_old_submission(rest) then
      -- The index had lost this submission, and the import goes on.
      redis.call("ZADD", key("submissions"), rest, rest)
    end
  end
end
if args.is_last and redis.call("EXISTS", key("submissions")) == 0 then
  redis.call("HDEL", key("database"), "import")
end
return 1
