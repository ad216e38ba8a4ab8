-- Ends an attempt without a result, so that the run can be claimed again after a delay.
-- Returns 0 if the caller has lost its lease, and otherwise 1.

local run = leased_run()
if not run or run.state ~= "processing" then
  return 0
end
add_worker_entries(run)
local not_before = now_ms() + args.delay_ms
return_to_lane(run, not_before, { failures = run.failures + args.failed, not_before = not_before })
add_event(run, EVENT_RETRYING, args.data)
return 1
