-- Saves a template, or removes it if no text is given. Returns 1 if it existed before, and
-- otherwise 0.

local existed = read_hash(key("template", args.name)) and 1 or 0
if args.text then
  write_fields(key("template", args.name), { text = args.text })
  redis.call("ZADD", key("templates"), 0, args.name)
else
  redis.call("DEL", key("template", args.name))
  redis.call("ZREM", key("templates"), args.name)
end
return existed
