-- Gives the new config's id, or nothing if the external id is taken.
if redis.call("HEXISTS", key("config-ids"), args.external_id) == 1 then
  return nil
end

local id = redis.call("INCR", key("last-id", "config"))
hold(key("assignment", args.assignment), args.text)
save(key("config", id), {
  id = id,
  version = 1,
  active = 1,
  assignment = args.assignment,
  created_at = args.at,
  updated_at = args.at,
})
redis.call("HSET", key("config-ids"), args.external_id, id)
redis.call("ZADD", key("configs"), id, id)
return id
