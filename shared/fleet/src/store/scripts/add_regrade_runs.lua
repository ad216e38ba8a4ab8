-- Gives each of some submissions a run that is not its current one. Gives the ids of those that
-- have no files to grade.
if not has_room() then
  return redis.error_reply("OOM too little memory is left for new work")
end

local without_files = {}
for _, wanted in ipairs(cjson.decode(args.runs)) do
  local id, request_id = wanted[1], wanted[2]
  local submission = pick(key("submission", id), "run", "files")
  local current = submission and pick(key("run", submission.run), "digest")
  if not (current and submission.files and redis.call("EXISTS", key("files", submission.files)) == 1) then
    without_files[#without_files + 1] = id
  elseif redis.call("EXISTS", key("run", request_id)) == 0 then
    hold(key("assignment", args.assignment))
    hold(key("files", submission.files))
    add_run(id, request_id)
    local run = {
      request_id = request_id, submission = id, digest = current.digest, regrade = args.regrade, lane = "bulk",
    }
    save_pending(run, wanted[3])
    -- If it is never published, the rescuer finds it once the lane is empty.
    wait_in_lane(run, run.accepted_ms)
    redis.call("RPUSH", key("regrade-runs", args.regrade), request_id)
    redis.call("HINCRBY", key("regrade", args.regrade), "unfinished", 1)
  end
end
return without_files
