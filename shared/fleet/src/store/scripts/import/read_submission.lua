-- Reads a submission from before the database, with all its runs. Returns a verdict, which is
-- `found`, `gone`, `damaged` or `again`, then the state to give to `release_submission.lua`, the
-- current run's request id, and the runs. Each run is a run reply, further fields, and its calls.

local RESULTS_PER_CALL = 64

local function is_later(id, other)
  local time, sequence = id:match("(%d+)-(%d+)")
  local other_time, other_sequence = other:match("(%d+)-(%d+)")
  return time - other_time > 0 or time == other_time and sequence - other_sequence > 0
end

-- Only the results stream knows the id of a run's entry in it. This copies the ids of the entries
-- that no call has seen yet to their runs, and returns true once it has reached the stream's end.
local function note_result_ids()
  local noted, last_old = unpack(redis.call("HMGET", key("database"), "results_noted", "results_end"))
  local entries = redis.call("XRANGE", key("results"), "(" .. (noted or "0-0"), "+", "COUNT", RESULTS_PER_CALL)
  for _, entry in ipairs(entries) do
    local id, fields = entry[1], unflatten(entry[2])
    local run_key = key("run", fields.request_id or "")
    local record_id, owner = unpack(redis.pcall("HMGET", run_key, "record_id", "submission"))
    if owner and not record_id and owner == fields.submission_id then
      redis.call("HSET", run_key, "result_id", id)
    elseif not record_id and last_old and not is_later(id, last_old) then
      -- The entry has outlived its run, so nothing else would remove it.
      redis.call("XDEL", key("results"), id)
    end
    redis.call("HSET", key("database"), "results_noted", id)
  end
  return #entries < RESULTS_PER_CALL
end

local function describe(run)
  local calls = {}
  for _, name in ipairs(cjson.decode(run.webhooks or "[]")) do
    local due = redis.call("ZSCORE", key("webhook-calls", name), run.request_id)
    if due then
      calls[#calls + 1] = { name, run["webhook:" .. name] or 0, due ~= "inf" and tonumber(due) }
    end
  end
  local further = { accepted_ms = run.accepted_ms, resent_as = run.resent_as, result_id = run.result_id }
  if run.regrade then
    further.position = redis.call("LPOS", key("regrade-runs", run.regrade), run.request_id) or nil
  end
  return { run_reply("found", run), flatten(further), calls }
end

local function read_submission()
  local submission = read_fields(key("submission", args.id), "run")
  if not (submission and submission.run) then
    return nil
  end
  local runs = {}
  for index, request_id in ipairs(old_runs(args.id)) do
    runs[index] = describe(read_hash(key("run", request_id)))
  end
  return { "found", old_state(args.id), submission.run, runs }
end

if not redis.call("ZSCORE", key("submissions"), args.id) then
  return { "gone", "", "", {} }
elseif not has_catalog_moved() then
  return redis.error_reply("ERR Redis has gone back to before the move to the database")
elseif not note_result_ids() then
  return { "again", "", "", {} }
end
local is_readable, reply = pcall(read_submission)
if not is_readable then
  return { "damaged", "", "", {} }
elseif not reply then
  -- The submission has expired.
  redis.call("ZREM", key("submissions"), args.id)
end
return reply or { "gone", "", "", {} }
