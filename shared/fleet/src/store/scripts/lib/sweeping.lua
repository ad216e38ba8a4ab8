-- Serves the scripts that sweep erased submissions out of Redis.

local SWEEP_MS = 60000

-- Counts one step of the sweep `args.sweep`, and returns how many it has taken.
local function count_sweep_step()
  local steps = redis.call("INCR", key("sweep", args.sweep))
  redis.call("PEXPIRE", key("sweep", args.sweep), SWEEP_MS)
  return steps
end

-- Returns the id of the submission that a stream's entry belongs to, or nil without an entry.
local function submission_of(entry)
  local fields = entry and entry[2] or {}
  for index = 2, #fields, 2 do
    if fields[index - 1] == "submission_id" then
      return fields[index]
    end
  end
end

local function submission_of_trail(request_id)
  return submission_of(redis.call("XRANGE", key("trail", request_id), "-", "+", "COUNT", 1)[1])
end

-- Takes an item out of the window, and leaves its streams as they are.
local function remove_from_window(text)
  if redis.call("LREM", key("window"), 1, text) == 1 then
    redis.call("DECRBY", key("window-bytes"), cjson.decode(text).bytes)
  end
end
