-- Returns a batch of overdue runs for one rescuer to publish again. It restarts their wait, so
-- other rescuers find them only if this one fails.

local set, now = args.lane and key("waiting", args.lane) or key("unfinished"), now_ms()
local overdue = redis.call("ZRANGE", set, "-inf", now - args.rescue_after_ms, "BYSCORE", "LIMIT", 0, args.count)
for _, request_id in ipairs(overdue) do
  redis.call("ZADD", set, now, request_id)
end
return overdue
