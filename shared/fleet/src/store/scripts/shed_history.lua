-- Fits the streams of recorded runs to the window, which may have been made smaller. If Redis is
-- crowded even so, it halves the `events` stream, whose entries can be large.

local FEWEST_EVENTS = 500

shrink_window(1000, remove_recorded_trail)
local events = redis.call("XLEN", key("events"))
if events > 2 * FEWEST_EVENTS and is_crowded() then
  redis.call("XTRIM", key("events"), "MAXLEN", math.floor(events / 2))
  redis.call("SET", key("events-trimmed"), FORMAT)
end
