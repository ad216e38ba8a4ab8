-- Removes a staged run that the record has finished or has erased. `args.streams` names a variant
-- of Rust's `Streams`.

local run = staged_run(args.request_id, args.record_id, "result_id", "regrade")
if not run or run.state == "finished" and args.streams == "remove_unless_committed" then
  return
end
local result_id = result_id_of(run)
unstage(run.request_id)
redis.call("SET", mark_key("retired", run.record_id, run.request_id), FORMAT, "PX", RETIRED_MS)
if args.streams == "keep" then
  keep_recorded_streams(run.request_id, result_id)
else
  remove_streams(run.request_id, result_id)
end
