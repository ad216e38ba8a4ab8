-- Starts a sweep. For a while, the submissions in `args.banned` cannot be staged.

count_sweep_step()
for _, id in ipairs(cjson.decode(args.banned)) do
  redis.call("SET", key("erased", id), FORMAT, "PX", RETIRED_MS, "NX")
end
