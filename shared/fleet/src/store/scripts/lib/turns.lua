-- Keeps the order in which a lane's runs get their first attempt.
--
-- `turns:<lane>` has the courses with waiting work, in the order of their next turn.
-- `turns:<lane>:<course>` has a course's runs, scored by their round. A sender, which is a user or a
--   regrade, has one run in every second round, and a newcomer starts in the round after the present
--   one. So a newcomer goes before the second run of a flood, and every round comes to an end.
-- `last-rounds:<lane>:<course>` has each sender's last round, unless a database gives out the rounds.
--
-- A run from an upstream service's own message has no round, and is in none of these.

local function course_order(lane, course)
  return key("turns", lane, course)
end

-- Runs of one round sort by this text, and so by the time of their acceptance.
local function order_member(run)
  return run.accepted_ms .. ":" .. run.request_id
end

local function read_turn(request_id)
  local names = { "request_id", "state", "attempt", "digest", "lane", "accepted_ms", "record_id", "lease_until",
    "course", "sender", "round", "lacks_message", "has_given_way" }
  return read_fields(key("run", request_id), unpack(names))
end

local function is_untried(run)
  return run and run.state == "pending" and tonumber(run.attempt) == 0
end

-- Puts a course last among those of its lane. With the option "NX", one that is there keeps its place.
local function queue_course(lane, course, option)
  local last = redis.call("ZRANGE", key("turns", lane), -1, -1, "WITHSCORES")[2] or 0
  redis.call("ZADD", key("turns", lane), option, last + 1, course)
end

local function remove_from_order(lane, course, member)
  redis.call("ZREM", course_order(lane, course), member)
  if redis.call("EXISTS", course_order(lane, course)) == 0 then
    redis.call("ZREM", key("turns", lane), course)
    redis.call("DEL", key("last-rounds", lane, course))
    if redis.call("EXISTS", key("turns", lane)) == 0 then
      redis.call("DEL", key("passed-over", lane))
    end
  end
end

-- Returns the run whose turn it is. A worker of an earlier release grades runs without taking them out
-- of the order, so this drops some of those, and returns nil if there are still more.
local function first_in_turn(lane)
  for _ = 1, 100 do
    local course = redis.call("ZRANGE", key("turns", lane), 0, 0)[1]
    if not course then
      return nil
    end
    local member = redis.call("ZRANGE", course_order(lane, course), 0, 0)[1] or ""
    local run = read_turn(member:match(":(.*)") or "")
    if is_untried(run) and run.round and order_member(run) == member then
      return run
    end
    remove_from_order(lane, course, member)
  end
end

local function join_order(run)
  redis.call("ZADD", course_order(run.lane, run.course), run.round, order_member(run))
  queue_course(run.lane, run.course, "NX")
end

-- Gives a run of a fleet without a database its round. Such a fleet has one course, which has no name.
-- The function `next_round` in the database follows the same rule.
local function assign_round(run, sender)
  first_in_turn(run.lane)
  local last_rounds = key("last-rounds", run.lane, "")
  local present = redis.call("ZRANGE", course_order(run.lane, ""), 0, 0, "WITHSCORES")[2] or 0
  run.course, run.sender = "", sender
  run.round = math.max(present + 1, (redis.call("HGET", last_rounds, sender) or -1) + 2)
  redis.call("HSET", last_rounds, sender, run.round)
end

-- Notes that a run is about to be graded. Its course then waits behind the others.
local function use_turn(run)
  if not run.round then
    if redis.call("EXISTS", key("turns", run.lane)) == 1 then
      redis.call("SET", key("passed-over", run.lane), FORMAT)
    end
  elseif redis.call("ZSCORE", course_order(run.lane, run.course), order_member(run)) then
    queue_course(run.lane, run.course, "XX")
    redis.call("DEL", key("passed-over", run.lane))
    remove_from_order(run.lane, run.course, order_member(run))
  end
end

-- Takes a run out of the order for good.
local function leave_order(request_id)
  local run = read_turn(request_id)
  if run and run.round then
    local last_rounds = key("last-rounds", run.lane, run.course)
    if redis.call("HGET", last_rounds, run.sender) == run.round then
      redis.call("HDEL", last_rounds, run.sender)
    end
    remove_from_order(run.lane, run.course, order_member(run))
    redis.call("HDEL", key("run", request_id), "course", "sender", "round", "lacks_message")
  end
end

-- Counts the runs that are graded before one that has a round. Each other course has a turn for each
-- of its own course's, and so have the waiting runs without a round.
local function runs_ahead_in_order(run)
  local place = redis.call("ZRANK", course_order(run.lane, run.course), order_member(run))
  if not place then
    return 0
  end
  local ahead, without_round, turns_before = place, redis.call("ZCARD", key("pending", run.lane)), place + 1
  for _, course in ipairs(redis.call("ZRANGE", key("turns", run.lane), 0, -1)) do
    local size = redis.call("ZCARD", course_order(run.lane, course))
    without_round = without_round - size
    if course == run.course then
      turns_before = place
    else
      ahead = ahead + math.min(size, turns_before)
    end
  end
  return ahead + math.max(math.min(without_round, ahead + 1), 0)
end

-- Names the message of a run that was graded on another's message. It must not show the request id,
-- because it can outlast the run's erasure.
local function spare_message(request_id, digest)
  return redis.sha1hex(request_id .. "\n" .. digest)
end

-- A spare message that was lost must not be remembered for ever.
local function add_spare_message(lane, name)
  redis.call("SADD", key("spare-messages", lane), name)
  redis.call("EXPIRE", key("spare-messages", lane), 7 * 86400)
end
