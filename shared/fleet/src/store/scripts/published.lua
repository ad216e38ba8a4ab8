-- Records that the broker has confirmed a message for a run. If a worker has already claimed the
-- run and still holds it, nothing changes.

local run, now = read_hash(key("run", args.request_id)), now_ms()
local abandoned = run and run.state == "processing" and tonumber(run.lease_until) <= now
if abandoned or run and run.state == "pending" then
  wait_in_lane(run, math.max(now, run.not_before or 0))
end
