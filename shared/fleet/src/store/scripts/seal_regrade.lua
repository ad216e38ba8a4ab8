-- Records that all of a regrade's runs are stored, so that the regrade can finish.

if redis.call("HSETNX", key("regrade", args.regrade), "skipped", args.skipped) == 1 then
  count_regrade_down(args.regrade)
end
