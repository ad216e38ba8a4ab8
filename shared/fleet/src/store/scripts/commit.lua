-- Gives a run its one result. Gives 0 if the lease is lost.
local run = held_run()
if not run then
  return 0
elseif run.state == "finished" then
  return 1
end

emit_new_entries(run)
if args.dead_letter_due then
  save(key("run", run.request_id), { given_up = args.dead_letter_due, dead_letter_due = args.dead_letter_due })
  if not run.refusal then
    redis.call("ZADD", key("given-up"), now_ms(), run.request_id)
  end
end
redis.call("ZREM", key("unfinished"), run.request_id)
redis.call("ZREM", key("waiting", run.lane), run.request_id)
count_in_period(args.status, 1)
conclude(run)
return 1
