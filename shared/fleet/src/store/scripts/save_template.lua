-- Without a text, it removes the template. Gives whether there was one.
local existed = fetch(key("template", args.name)) and 1 or 0
if args.text then
  save(key("template", args.name), { text = args.text })
  redis.call("ZADD", key("templates"), 0, args.name)
else
  redis.call("DEL", key("template", args.name))
  redis.call("ZREM", key("templates"), args.name)
end
return existed
