-- All of a regrade's runs are stored, so it can finish.
local name = key("regrade", args.regrade)
if redis.call("HSETNX", name, "skipped", args.skipped) == 1 and redis.call("HINCRBY", name, "unfinished", -1) == 0 then
  expire(name, args.results_s)
  expire(key("regrade-runs", args.regrade), args.results_s)
end
