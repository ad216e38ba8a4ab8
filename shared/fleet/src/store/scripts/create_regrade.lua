-- Creates a regrade that has no runs yet, and returns its id. Its count of unfinished runs starts
-- at 1, so that it cannot finish before `seal_regrade.lua` says that all its runs are stored.

if not has_room(args.run_count * expected_result_size(args.external_assignment_id, args.assignment)) then
  return no_room_reply()
end

local id = redis.call("INCR", key("last-id", "regrade"))
write_fields(key("regrade", id), {
  id = id,
  external_assignment_id = args.external_assignment_id,
  config_version = args.config_version,
  attempts = args.attempts,
  created_at = args.at,
  unfinished = 1,
})
redis.call("ZADD", key("regrades", args.external_assignment_id), id, id)
return id
