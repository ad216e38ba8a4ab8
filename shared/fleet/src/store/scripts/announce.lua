-- Stores a worker's report until it expires, and forgets the workers whose reports have expired.

local now = now_ms()
write_fields(key("worker", args.id), { status = args.status })
redis.call("PEXPIRE", key("worker", args.id), args.expires_in_ms)
redis.call("ZADD", key("workers"), now + args.expires_in_ms, args.id)
redis.call("ZREMRANGEBYSCORE", key("workers"), "-inf", now)
