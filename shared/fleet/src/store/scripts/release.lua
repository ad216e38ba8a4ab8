-- Ends an attempt without a result.
local run = held_run()
if not run or run.state ~= "processing" then
  return 0
end
emit_new_entries(run)
local not_before = now_ms() + args.delay_ms
save(key("run", run.request_id), {
  state = "pending",
  token = "",
  failures = run.failures + args.failed,
  not_before = not_before,
})
wait_in_lane(run, not_before)
count_as_pending(run)
emit(run, { "event", "retrying", "at", args.at, "data", args.data })
return 1
