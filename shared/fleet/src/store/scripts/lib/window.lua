-- Bounds the memory that the streams of finished runs take.
--
-- The list `window` has an item for each finished run whose streams are still in Redis, oldest
-- first, and `window-bytes` is the sum of their sizes. A run joins only once it is safely stored.

-- This is about what Redis needs for a stream, and for each entry, beside the entries' data.
local STREAM_BYTES, ENTRY_BYTES = 1024, 64
-- Once this share of Redis's memory is used, finished work makes way for live work. It is less than
-- the half up to which runs are staged, so that finished work never keeps a run out.
local CROWDED = 0.4

local function is_crowded()
  local used, allowed = memory_usage()
  return allowed > 0 and used > CROWDED * allowed
end

local function bytes_of(entries)
  local bytes = 0
  for _, entry in ipairs(entries) do
    bytes = bytes + ENTRY_BYTES
    for _, text in ipairs(entry[2]) do
      bytes = bytes + #text
    end
  end
  return bytes
end

-- `result_id` is the id of the run's entry in the results stream, if it has one.
local function add_to_window(request_id, result_id)
  local bytes = STREAM_BYTES + bytes_of(redis.call("XRANGE", key("trail", request_id), "-", "+"))
  if result_id then
    bytes = bytes + bytes_of(redis.call("XRANGE", key("results"), result_id, result_id))
  end
  local item = { format = FORMAT, request_id = request_id, result_id = result_id, bytes = bytes }
  redis.call("RPUSH", key("window"), cjson.encode(item))
  redis.call("INCRBY", key("window-bytes"), bytes)
end

-- Removes the oldest runs' streams until the rest fit `args.history_bytes`, or `most` runs have
-- gone. `remove_trail` is called with each request id. The newest run stays whatever its size,
-- because its readers have had no time to read it. `must_make_way` may replace `is_crowded`.
local function shrink_window(most, remove_trail, must_make_way)
  local bytes = tonumber(redis.call("GET", key("window-bytes")) or 0)
  for _ = 1, math.min(most, redis.call("LLEN", key("window")) - 1) do
    if bytes <= tonumber(args.history_bytes) and not (must_make_way or is_crowded)() then
      return
    end
    local item = cjson.decode(redis.call("LPOP", key("window")))
    bytes = redis.call("DECRBY", key("window-bytes"), item.bytes)
    remove_trail(item.request_id)
    if item.result_id then
      redis.call("XDEL", key("results"), item.result_id)
    end
  end
end
