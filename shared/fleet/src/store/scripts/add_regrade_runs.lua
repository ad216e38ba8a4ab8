-- Adds a batch of pending runs to a regrade, without changing any submission's current run.
-- Returns the ids of the submissions that were left out because they have no files to grade.
-- `create_regrade.lua` has found room for all the batches, so that none is refused halfway.

local without_files = {}
for _, new_run in ipairs(cjson.decode(args.runs)) do
  local id, request_id, queued_data = unpack(new_run)
  local submission = read_fields(key("submission", id), "run", "files", "external_assignment_id")
  local current = submission and read_fields(key("run", submission.run), "digest")
  if not (current and submission.files and redis.call("EXISTS", key("files", submission.files)) == 1) then
    without_files[#without_files + 1] = id
  elseif redis.call("EXISTS", key("run", request_id)) == 0 then
    add_run_to_submission(id, request_id)
    local run = {
      request_id = request_id, submission = id, digest = current.digest, regrade = args.regrade, lane = "bulk",
    }
    reserve_room(run, submission.external_assignment_id)
    create_pending_run(run, submission.files, queued_data, args.sender)
    -- If the run's message is never published, the rescuer finds the run once the lane is empty.
    wait_in_lane(run, run.accepted_ms)
    redis.call("RPUSH", key("regrade-runs", args.regrade), request_id)
    redis.call("HINCRBY", key("regrade", args.regrade), "unfinished", 1)
  end
end
return without_files
