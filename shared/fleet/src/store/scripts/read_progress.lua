-- Returns, for each of the given runs, its state, attempt, failures and place in the queue, or nil
-- if it is not staged. A run that has only just left Redis counts as finished.

local progress = {}
for index, given in ipairs(cjson.decode(args.runs)) do
  local request_id, record_id = unpack(given)
  local run = staged_run(request_id, record_id, "lane", "attempt", "failures", "accepted_ms", "course", "round")
  if run then
    progress[index] = { run.state, run.attempt, run.failures, run.state == "pending" and queue_position(run) }
  else
    local is_retired = redis.call("EXISTS", mark_key("retired", record_id, request_id)) == 1
    progress[index] = is_retired and { "finished", 1, 0, false }
  end
end
return progress
