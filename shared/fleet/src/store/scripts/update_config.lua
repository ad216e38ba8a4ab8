-- Saves the next version of an assignment. Returns 0 if another update came first, and otherwise 1.

local config = read_hash(key("config", args.id))
if config.version ~= args.version then
  return 0
end

retain_text(key("assignment", args.assignment), args.text)
release_text(key("assignment", config.assignment), args.results_s)
write_fields(key("config", args.id), {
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
