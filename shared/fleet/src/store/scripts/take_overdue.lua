-- Hands overdue work to one rescuer. Others find it overdue again only if that one fails.
local set, now = args.lane and key("waiting", args.lane) or key("unfinished"), now_ms()
local overdue = redis.call("ZRANGE", set, "-inf", now - args.patience_ms, "BYSCORE", "LIMIT", 0, args.count)
for _, request_id in ipairs(overdue) do
  redis.call("ZADD", set, now, request_id)
end
return overdue
