-- Returns a regrade and the number of its runs, or nil.

local regrade = read_hash(key("regrade", args.regrade))
return regrade and { flatten(regrade), redis.call("LLEN", key("regrade-runs", args.regrade)) }
