-- Returns a batch of committed runs for one dispatcher to record. It postpones them by a lease, so
-- other dispatchers find them only if this one fails.

local unrecorded, now = key("unrecorded"), now_ms()
local due = redis.call("ZRANGE", unrecorded, "-inf", now, "BYSCORE", "LIMIT", 0, args.count)
for _, request_id in ipairs(due) do
  redis.call("ZADD", unrecorded, now + args.lease_ms, request_id)
end
return due
