-- Returns the run with `args.request_id`, or the current run of `args.submission`, or nil.

local request_id = args.request_id or redis.call("HGET", key("submission", args.submission), "run")
local run = request_id and read_hash(key("run", request_id))
return run and run_reply("found", run)
