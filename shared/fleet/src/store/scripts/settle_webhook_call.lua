-- Records how a webhook call ended. With `args.gone` the webhook is disabled. With `args.failures`
-- the call is due again after `args.delay_ms`, or never if there is no delay. Otherwise it is done.

local calls, run_key = key("webhook-calls", args.name), key("run", args.request_id)
if args.gone then
  write_fields(key("webhook", args.name), { gone = args.gone })
elseif not args.failures then
  redis.call("ZREM", calls, args.request_id)
elseif read_hash(run_key) then
  write_fields(run_key, { ["webhook:" .. args.name] = args.failures })
  redis.call("ZADD", calls, "XX", args.delay_ms and now_ms() + args.delay_ms or NEVER, args.request_id)
end
