-- A run by its request id, or a submission's current run.
local request_id = args.request_id or redis.call("HGET", key("submission", args.submission), "run")
local run = request_id and fetch(key("run", request_id))
return run and describe("found", run)
