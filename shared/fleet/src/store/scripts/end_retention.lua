-- Ends the pass `args.token`. Another stays due if other settings have been at work meanwhile.

if redis.call("GET", key("retention")) ~= args.retention then
  redis.call("SET", key("retention", "due"), FORMAT)
elseif redis.call("GET", key("retention", "due")) == args.token then
  redis.call("DEL", key("retention", "due"))
end
