-- Undoes `take_turn.lua` for a worker that could not get the content of the run that it was given. If
-- that run `is_gone`, it stays out of the order.

if args.spare ~= "" then
  add_spare_message(args.lane, args.spare)
end
local run = read_turn(args.request_id)
if is_untried(run) and run.round and not args.is_gone then
  redis.call("SREM", key("spare-messages", run.lane), spare_message(run.request_id, run.digest))
  wait_in_lane(run, now_ms())
end
