local regrade = fetch(key("regrade", args.regrade))
return regrade and { flatten(regrade), redis.call("LLEN", key("regrade-runs", args.regrade)) }
