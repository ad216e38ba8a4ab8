-- Saves version 1 of an assignment. Returns the new config's id, or nil if the external id is in
-- use.

if redis.call("HEXISTS", key("config-ids"), args.external_id) == 1 then
  return nil
end

local id = redis.call("INCR", key("last-id", "config"))
retain_text(key("assignment", args.assignment), args.text)
write_fields(key("config", id), {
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
