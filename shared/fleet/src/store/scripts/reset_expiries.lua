-- Gives a batch of submissions the expiries that `start_retention` would have given them under the
-- present settings. Returns the id to go on after, or nil at the end.
--
-- Runs share files, assignments and regrades, which expire with the last of them. So the round
-- `survey` first notes that time in each as `last_used_ms`, and the round `expire` then uses it.

-- Reads a time in the fleet's format, to the second. Years are counted from March, so that a leap
-- day comes last.
local function unix_ms(time)
  local year, month, day, hour, minute, second = time:match("^(%d+)-(%d+)-(%d+)T(%d+):(%d+):(%d+)")
  year, month = year - (tonumber(month) <= 2 and 1 or 0), (month + 9) % 12
  local leap_days = math.floor(year / 4) - math.floor(year / 100) + math.floor(year / 400)
  local days = 365 * year + leap_days + math.floor((153 * month + 2) / 5) + day - 719469
  return (((days * 24 + hour) * 60 + minute) * 60 + second) * 1000
end

local function expire_after(name, since_ms, seconds)
  if tonumber(seconds) > 0 then
    redis.call("PEXPIREAT", name, string.format("%d", since_ms + seconds * 1000))
  else
    redis.call("PERSIST", name)
  end
end

-- `counter` is the field that counts the hash's unfinished users. `companion` expires with it.
local function share(name, used_ms, counter, seconds, companion)
  local shared = read_fields(name, counter, "last_used_ms")
  if not shared then
    return
  end
  used_ms = math.max(used_ms, shared.last_used_ms or 0)
  write_fields(name, { last_used_ms = used_ms })
  if args.round == "expire" and tonumber(shared[counter]) <= 0 then
    expire_after(name, used_ms, seconds)
    expire_after(companion or name, used_ms, seconds)
  end
end

local function visit(id, submission)
  local runs, held_since, last_ms, is_finished = {}, {}, 0, true
  for request_id in (submission.runs or submission.run):gmatch("[^\n]+") do
    local run = read_fields(key("run", request_id), "submission", "graded_at", "assignment", "regrade", "applied_over")
    -- The request id of an expired run may have passed to another submission.
    if run and run.submission == id then
      run.ms = run.graded_at and unix_ms(run.graded_at) or now_ms()
      runs[request_id], last_ms, is_finished = run, math.max(last_ms, run.ms), is_finished and run.graded_at
      held_since[run.applied_over or request_id] = math.max(run.ms, held_since[run.applied_over or request_id] or 0)
    end
  end
  for request_id, run in pairs(runs) do
    if run.assignment then
      share(key("assignment", run.assignment), run.ms, "holders", args.results_s)
      share(key("files", submission.files), run.ms, "holders", args.files_s)
    end
    if run.regrade then
      share(key("regrade", run.regrade), run.ms, "unfinished", args.results_s, key("regrade-runs", run.regrade))
    end
    if args.round == "expire" and run.graded_at then
      expire_after(key("trail", request_id), run.ms, args.trails_s)
      expire_after(key("packed-trail", request_id), run.ms, args.trails_s)
      expire_after(key("run", request_id), math.max(run.ms, held_since[request_id] or 0), args.results_s)
    end
  end
  if args.round == "expire" and is_finished then
    expire_after(key("submission", id), last_ms, args.results_s)
    if redis.call("EXISTS", key("submission", id)) == 0 then
      for _, index in ipairs(indexes_of(submission)) do
        redis.call("ZREM", index, id)
      end
    end
  end
end

local ids = redis.call("ZRANGE", key("submissions"), "(" .. args.after, "+inf", "BYSCORE", "LIMIT", 0, args.count)
for _, id in ipairs(ids) do
  local submission = read_fields(key("submission", id), "run", "runs", "files", "user", "external_assignment_id")
  if submission then
    visit(id, submission)
  end
end
if args.round == "expire" and tonumber(args.results_s) > 0 then
  local oldest_kept = math.max(now_ms() - args.results_s * 1000, 0)
  redis.call("XTRIM", key("results"), "MINID", oldest_kept)
  redis.call("ZREMRANGEBYSCORE", key("given-up"), "-inf", oldest_kept)
end
return ids[#ids]
