local calls, run_key = key("webhook-calls", args.name), key("run", args.request_id)
if args.gone then
  save(key("webhook", args.name), { gone = args.gone })
elseif not args.failures then
  redis.call("ZREM", calls, args.request_id)
elseif fetch(run_key) then
  save(run_key, { ["webhook:" .. args.name] = args.failures })
  redis.call("ZADD", calls, "XX", args.delay_ms and now_ms() + args.delay_ms or NEVER, args.request_id)
end
