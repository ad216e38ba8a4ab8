-- Gives the caller the lease on an unfinished run, whoever holds it. Returns nil for an unknown
-- request id, and otherwise a run reply with the verdict `claimed`, `done` or `busy`.

local run = read_hash(key("run", args.request_id))
if not run then
  return nil
elseif run.state == "finished" then
  return run_reply("done", run)
elseif run.state == "processing" and args.only_if_waiting then
  return run_reply("busy", run)
end
grant_lease(run, 0)
extend_lease(run)
return run_reply("claimed", run)
