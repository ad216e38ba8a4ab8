-- Notes that the tombstones up to `args.last_tombstone` have been applied, and returns 1. Returns 0
-- if Redis has not seen all of the sweep's `args.steps` steps.

local is_whole = count_sweep_step() == tonumber(args.steps)
redis.call("DEL", key("sweep", args.sweep))
if is_whole then
  redis.call("SET", key("swept-up-to"), args.last_tombstone)
end
return is_whole and 1 or 0
