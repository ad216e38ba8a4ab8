if fetch(key("regrade", args.regrade)) then
  redis.call("HSETNX", key("regrade", args.regrade), "applied_at", args.at)
end
