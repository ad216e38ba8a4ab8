
-- What a graded submission and an external result have in common.

local function indexes_of(submission)
  return {
    key("submissions"),
    key("user-submissions", submission.user),
    key("assignment-submissions", submission.external_assignment_id),
  }
end

local function save_submission(id)
  local submission = {
    run = args.request_id,
    facts = args.facts,
    body = args.body,
    files = args.files,
    user = args.user,
    external_assignment_id = args.external_assignment_id,
  }
  save(key("submission", id), submission)
  for _, index in ipairs(indexes_of(submission)) do
    redis.call("ZADD", index, id, id)
  end
end

-- A submission with one run has no list of them.
local function add_run(id, request_id)
  local submission = pick(key("submission", id), "run", "runs")
  save(key("submission", id), { runs = (submission.runs or submission.run) .. "\n" .. request_id })
  redis.call("PERSIST", key("submission", id))
end

local function last_entry(run)
  return entry_of(run, { "event", "finished", "at", args.at, "status", args.status, "data", args.message })
end

local function publish_result(run)
  broadcast(last_entry(run), args.brief)
  redis.call("XADD", key("results"), "*", unpack(last_entry(run)))
  for _, name in ipairs(cjson.decode(run.webhooks or "[]")) do
    redis.call("ZADD", key("webhook-calls", name), now_ms(), run.request_id)
  end
end

-- A regrade's retention starts when nothing of it is unfinished.
local function count_regrade_down(id)
  if redis.call("HINCRBY", key("regrade", id), "unfinished", -1) == 0 then
    expire(key("regrade", id), args.results_s)
    expire(key("regrade-runs", id), args.results_s)
  end
end

-- Stores a run's result, publishes it, and starts its retention.
local function conclude(run)
  local run_key, submission_key = key("run", run.request_id), key("submission", run.submission)
  local submission = fetch(submission_key)
  save(run_key, { state = "finished", outcome = args.outcome, graded_at = args.at })
  -- Lists and statistics read these in place of the outcome.
  save(run_key, { status = args.status, fault = args.fault, score = args.score, missed = args.missed })
  redis.call("XADD", key("trail", run.request_id), "*", unpack(last_entry(run)))
  if run.regrade then
    count_regrade_down(run.regrade)
  else
    publish_result(run)
  end

  expire(key("trail", run.request_id), args.trails_s)
  if run.assignment then
    let_go(key("assignment", run.assignment), args.results_s)
    let_go(key("files", submission.files), args.files_s)
  end
  if tonumber(args.results_s) > 0 then
    expire(run_key, args.results_s)
    expire(submission_key, args.results_s)
    local oldest_kept = math.max(now_ms() - args.results_s * 1000, 0)
    redis.call("XTRIM", key("results"), "MINID", "~", oldest_kept)
    redis.call("ZREMRANGEBYSCORE", key("given-up"), "-inf", oldest_kept)
    -- Each submission adds one id and takes away up to two that have expired.
    for _, index in ipairs(indexes_of(submission)) do
      for _, id in ipairs(redis.call("ZRANGE", index, 0, 1)) do
        if redis.call("EXISTS", key("submission", id)) == 0 then
          redis.call("ZREM", index, id)
        end
      end
    end
  end
end
