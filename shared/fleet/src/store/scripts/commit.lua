-- Gives a run its one result. Returns 0 if the caller has lost its lease, and otherwise 1.

local run = leased_run()
if not run then
  return 0
elseif run.state == "finished" then
  -- This caller has committed already, and did not get the reply.
  return 1
end

add_worker_entries(run)
if args.dead_letter_due then
  write_fields(key("run", run.request_id), { given_up = args.dead_letter_due, dead_letter_due = args.dead_letter_due })
  if not (run.refusal or run.record_id) then
    redis.call("ZADD", key("given-up"), now_ms(), run.request_id)
  end
end
redis.call("ZREM", key("unfinished"), run.request_id)
redis.call("ZREM", key("waiting", run.lane), run.request_id)
count_in_period(args.status, 1)
settle_reservation(run)
finish_run(run)
return 1
