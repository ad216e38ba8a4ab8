-- Hands due calls to one sender. Others find them due again only if that one never reports.
local webhook = fetch(key("webhook", args.name))
if webhook and webhook.gone == args.address then
  return {}
end

local calls, now, taken = key("webhook-calls", args.name), now_ms(), {}
for _, request_id in ipairs(redis.call("ZRANGE", calls, "-inf", now, "BYSCORE", "LIMIT", 0, args.count)) do
  redis.call("ZADD", calls, now + args.lease_ms, request_id)
  local failures = redis.call("HGET", key("run", request_id), "webhook:" .. args.name)
  taken[#taken + 1] = { request_id, tonumber(failures or 0) }
end
return taken
