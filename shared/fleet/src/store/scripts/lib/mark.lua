-- Keeps the hash `database`, whose presence marks a fleet whose records are in a database.
--
-- `last_submission`, `last_config` and `last_regrade` are the highest ids that Redis has seen.
-- `import` is `catalog` or `submissions` while Redis has records from before the database.
-- `results_end` is the last entry that the results stream had when the mark was set.

if args.is_record and redis.call("EXISTS", key("database")) == 1 then
  return redis.error_reply("MISPLACED this fleet's records are in a database")
end

-- This value takes the place of a counter or an index. A service of format 1 knows nothing of the
-- mark, but fails on this value before it writes anything.
local FENCE = "moved to the database"
local ID_KINDS = { "submission", "config", "regrade" }

local function last_id(kind)
  return tonumber(redis.call("GET", key("last-id", kind)))
end

local function has_old_records()
  for _, kind in ipairs(ID_KINDS) do
    if last_id(kind) then
      return true
    end
  end
  return redis.call("TYPE", key("templates")).ok == "zset"
end

-- Without these, a service of format 1 would tell a student that the assignment does not exist.
local function fence_catalog()
  redis.call("MSET", key("config-ids"), FENCE, key("configs"), FENCE, key("templates"), FENCE)
end

-- Sets the mark unless it is there, so that only the database gives out ids from now on.
local function fence()
  if redis.call("EXISTS", key("database")) == 1 then
    return
  end
  local mark = {}
  if has_old_records() then
    local last_result = redis.call("XREVRANGE", key("results"), "+", "-", "COUNT", 1)[1]
    mark.import, mark.results_end = "catalog", last_result and last_result[1]
    if last_result then
      redis.call("SET", key("last-result"), last_result[1], "NX")
    end
    -- A run's streams may be trimmed only once the database has them.
    redis.call("DEL", key("window"), key("window-bytes"))
  else
    fence_catalog()
  end
  for _, kind in ipairs(ID_KINDS) do
    mark["last_" .. kind] = last_id(kind) or 0
    redis.call("SET", key("last-id", kind), FENCE)
  end
  write_fields(key("database"), mark)
end

-- Remembers a submission's id, so that a database that is restored from a backup does not give it
-- out again.
local function note_submission_id(id)
  fence()
  if tonumber(id) > tonumber(redis.call("HGET", key("database"), "last_submission") or 0) then
    redis.call("HSET", key("database"), "last_submission", id)
  end
end

-- A staged run's submission has no `run` field.
local function is_old_submission(id)
  return redis.pcall("HEXISTS", key("submission", id), "run") == 1
end
