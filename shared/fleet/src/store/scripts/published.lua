-- The broker has confirmed a copy of the request. A worker may already have claimed it.
local run, now = fetch(key("run", args.request_id)), now_ms()
local abandoned = run and run.state == "processing" and tonumber(run.lease_until) <= now
if abandoned or run and run.state == "pending" then
  wait_in_lane(run, math.max(now, run.not_before or 0))
end
