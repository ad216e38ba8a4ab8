-- Gives the caller the lease on an unfinished run, whoever holds it. Returns nil for an unknown
-- request id, and otherwise a run reply with the verdict `claimed`, `done` or `busy`.

local run_key = key("run", args.request_id)
local run = read_hash(run_key)
if not run then
  return nil
elseif run.state == "finished" then
  return run_reply("done", run)
elseif run.state == "processing" and args.only_if_waiting then
  return run_reply("busy", run)
end
run.state, run.token, run.accountable, run.entries = "processing", args.token, 0, 0
write_fields(run_key, run)
redis.call("ZREM", key("pending", run.lane), run.request_id)
extend_lease(run)
return run_reply("claimed", run)
