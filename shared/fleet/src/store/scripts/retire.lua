-- Removes a staged run that the record has finished or has erased. `args.streams` names a variant
-- of Rust's `Streams`.

local run = staged_run(args.request_id, args.record_id, "result_id")
if not run or run.state == "finished" and args.streams == "remove_unless_committed" then
  return
end
unstage(run.request_id)
redis.call("SET", mark_key("retired", run.record_id, run.request_id), FORMAT, "PX", RETIRED_MS)
if args.streams == "keep" then
  keep_recorded_streams(run.request_id, run.result_id)
  return
end
redis.call("DEL", key("trail", run.request_id))
if run.result_id then
  redis.call("XDEL", key("results"), run.result_id)
end
