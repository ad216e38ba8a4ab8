-- Puts back a run that `take_turn.lua` gave to a worker which then could not get its content.

local run = read_turn(args.request_id)
if is_untried(run) and run.round then
  redis.call("SREM", key("spare-messages", run.lane), spare_message(run.request_id, run.digest))
  join_order(run)
  wait_in_lane(run, now_ms())
end
