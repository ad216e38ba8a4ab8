-- Estimates how much memory the results of unfinished runs will take.
--
-- `result-size:<external id>` has a running figure for one assignment's results, and `result-size`
--   has one for all of them.
-- `reserved` has the number of runs that hold a reservation and their bytes, for each assignment
--   and in total. The totals spare each admission a visit to every assignment.

local KIB = 1024
local TRAIL_ENTRY_BYTES, TRAIL_ENTRIES_PER_RUN = 300, 50
-- A failed test's report is in a result three times, and the result is in two streams.
-- With a window of history, only the compressed result and the packed trail stay.
local GUESSED_BYTES_PER_TEST, MOST_GUESSED_TESTS = (args.history_bytes and 1 or 8) * KIB, 64
local PACKED_ENTRY_BYTES = 64
local SIZE_KEPT_S = 30 * 24 * 60 * 60

-- Redis's allocator has four sizes between each power of two and the next.
local function allocated(bytes)
  local _, exponent = math.frexp(bytes)
  local step = 2 ^ (exponent - 3)
  return math.ceil(bytes / step) * step
end

local function occurrences(text, word, most)
  local count, at = 0, text:find(word, 1, true)
  while at and count < most do
    count, at = count + 1, text:find(word, at + 1, true)
  end
  return count
end

-- Guesses high from the number of tests, each of which has a `name` in the assignment's JSON.
local function guess_result_size(assignment_hash)
  local text = args.assignment_text or redis.call("HGET", key("assignment", assignment_hash), "text") or ""
  return (1 + occurrences(text, '"name"', MOST_GUESSED_TESTS)) * GUESSED_BYTES_PER_TEST
end

local function result_size(...)
  return tonumber(redis.call("HGET", key("result-size", ...), "bytes"))
end

local function save_result_size(bytes, ...)
  write_fields(key("result-size", ...), { bytes = math.ceil(bytes) })
  expire(key("result-size", ...), SIZE_KEPT_S)
end

-- The figure rises faster than it falls, so it stays above the mean of mixed results. One huge
-- result moves it only a little, or a single student could have a whole class refused.
local function learn_result_size(bytes, ...)
  local size = result_size(...) or bytes
  save_result_size(size + (math.min(bytes, 4 * size) - size) / (bytes > size and 8 or 32), ...)
end

local function expected_result_size(external_id, assignment_hash)
  return result_size(external_id) or guess_result_size(assignment_hash)
end

-- Changes the number of an assignment's reservations, and gives them all the size `size`.
local function change_reservations(external_id, change, size)
  local runs_field, bytes_field = "runs:" .. external_id, "bytes:" .. external_id
  local old = read_fields(key("reserved"), "runs", "bytes", runs_field, bytes_field) or {}
  local runs = math.max((old[runs_field] or 0) + change, 0)
  write_fields(key("reserved"), {
    runs = (old.runs or 0) - (old[runs_field] or 0) + runs,
    bytes = (old.bytes or 0) - (old[bytes_field] or 0) + runs * size,
    [runs_field] = runs,
    [bytes_field] = runs * size,
  })
  if runs == 0 then
    redis.call("HDEL", key("reserved"), runs_field, bytes_field)
  end
end

-- Reserves room for the result of a run that is about to be created with `args.assignment`.
local function reserve_room(run, external_id)
  -- A worker of an earlier release finishes a run without ending its reservation.
  if redis.call("EXISTS", key("unfinished")) == 0 then
    redis.call("DEL", key("reserved"))
  end
  local size = expected_result_size(external_id, args.assignment)
  save_result_size(size, external_id)
  change_reservations(external_id, 1, size)
  run.reserved_for = external_id
end

-- Learns from the result that is being committed, and ends its run's reservation.
local function settle_reservation(run)
  local entries = redis.call("XLEN", key("trail", run.request_id))
  local bytes = 2 * allocated(#args.message) + allocated(#args.outcome) + entries * TRAIL_ENTRY_BYTES
  learn_result_size(bytes)
  if run.reserved_for then
    bytes = args.history_bytes and allocated(#args.outcome) + entries * PACKED_ENTRY_BYTES or bytes
    -- The short result of an outage or a cancellation says nothing about those that will follow it.
    if args.fault ~= "platform" and (args.fault or args.status ~= "failed") then
      learn_result_size(bytes, run.reserved_for)
    end
    change_reservations(run.reserved_for, -1, result_size(run.reserved_for) or bytes)
    redis.call("HDEL", key("run", run.request_id), "reserved_for")
  end
end

local function reserved_bytes()
  local reserved = read_fields(key("reserved"), "runs", "bytes") or { runs = 0 }
  -- Reservations that have outlived their runs must not keep new work out.
  local runs = math.min(reserved.runs, redis.call("ZCARD", key("unfinished")))
  if runs == 0 then
    return 0
  end
  local new_events = math.min(runs * TRAIL_ENTRIES_PER_RUN, args.max_events - redis.call("XLEN", key("events")))
  return reserved.bytes * runs / reserved.runs + math.max(new_events, 0) * TRAIL_ENTRY_BYTES
end
