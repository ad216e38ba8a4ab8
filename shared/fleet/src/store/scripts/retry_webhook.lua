-- Enables a webhook and makes all the calls that it is owed due at once. Returns their number.

local calls = key("webhook-calls", args.name)
redis.call("DEL", key("webhook", args.name))
-- A weight of 0 sets every due time to 0, even one that was +inf.
return redis.call("ZUNIONSTORE", calls, 1, calls, "WEIGHTS", 0)
