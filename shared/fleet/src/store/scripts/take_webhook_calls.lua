-- Returns a batch of due calls for one sender to make. It postpones them by a lease, so other
-- senders find them only if this one never reports back.

local webhook = read_hash(key("webhook", args.name))
if webhook and webhook.gone == args.url_hash then
  return {}
end

local calls, now, taken = key("webhook-calls", args.name), now_ms(), {}
for _, request_id in ipairs(redis.call("ZRANGE", calls, "-inf", now, "BYSCORE", "LIMIT", 0, args.count)) do
  redis.call("ZADD", calls, now + args.lease_ms, request_id)
  local failures = redis.call("HGET", key("run", request_id), "webhook:" .. args.name)
  taken[#taken + 1] = { request_id, tonumber(failures or 0) }
end
return taken
