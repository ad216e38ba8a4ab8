-- Gives 0 if another update came first.
local config = fetch(key("config", args.id))
if config.version ~= args.version then
  return 0
end

hold(key("assignment", args.assignment), args.text)
let_go(key("assignment", config.assignment), args.results_s)
save(key("config", args.id), {
  version = config.version + 1,
  active = args.active,
  assignment = args.assignment,
  updated_at = args.at,
})
if args.active == "1" then
  redis.call("ZADD", key("configs"), args.id, args.id)
else
  redis.call("ZREM", key("configs"), args.id)
end
return 1
