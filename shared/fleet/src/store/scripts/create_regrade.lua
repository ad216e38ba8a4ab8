-- Its count of unfinished runs stays one too high until the last of them is stored.
local id = redis.call("INCR", key("last-id", "regrade"))
save(key("regrade", id), {
  id = id,
  external_assignment_id = args.external_assignment_id,
  config_version = args.config_version,
  attempts = args.attempts,
  created_at = args.at,
  unfinished = 1,
})
redis.call("ZADD", key("regrades", args.external_assignment_id), id, id)
return id
