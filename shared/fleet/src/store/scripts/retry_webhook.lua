-- Makes every waiting call due at once, and gives their number.
local calls = key("webhook-calls", args.name)
redis.call("DEL", key("webhook", args.name))
return redis.call("ZUNIONSTORE", calls, 1, calls, "WEIGHTS", 0)
