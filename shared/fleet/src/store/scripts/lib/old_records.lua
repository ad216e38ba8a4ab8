-- Finds the records from before the database, for the scripts in `import/`.

local function has_catalog_moved()
  local mark = read_fields(key("database"), "import")
  return mark and mark.import ~= "catalog"
end

-- Returns the id of the old submission that a run belongs to, or nil.
local function old_submission_of(request_id)
  local record_id, id = unpack(redis.pcall("HMGET", key("run", request_id), "record_id", "submission"))
  return not record_id and id and redis.call("ZSCORE", key("submissions"), id) and id or nil
end

-- Lists the request ids of an old submission's runs, oldest first. Another submission may have
-- reused the request id of a run that has expired.
local function old_runs(id)
  local all, current = unpack(redis.pcall("HMGET", key("submission", id), "runs", "run"))
  local request_ids = {}
  for request_id in (all or current or ""):gmatch("[^\n]+") do
    local run_key = key("run", request_id)
    local record_id, owner = unpack(redis.pcall("HMGET", run_key, "record_id", "submission"))
    if redis.call("EXISTS", run_key) == 1 and not record_id and (owner or id) == id then
      request_ids[#request_ids + 1] = request_id
    end
  end
  return request_ids
end

-- Returns a text that changes when an old submission gains a run or a result, or changes its
-- current run.
local function old_state(id)
  local parts = { redis.call("HGET", key("submission", id), "run") }
  for _, request_id in ipairs(old_runs(id)) do
    parts[#parts + 1] = request_id .. " " .. (redis.call("HGET", key("run", request_id), "graded_at") or "")
  end
  return table.concat(parts, "\n")
end
