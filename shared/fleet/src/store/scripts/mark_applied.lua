-- Records when a regrade was first applied, unless the regrade has expired.

if read_hash(key("regrade", args.regrade)) then
  redis.call("HSETNX", key("regrade", args.regrade), "applied_at", args.at)
end
