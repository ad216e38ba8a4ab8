-- Examines up to `args.count` entries of the results stream that follow `args.after`. Returns the
-- id of the last one, or nil, and the ids of the old submissions that they belong to.

local last, ids = false, {}
for _, entry in ipairs(redis.call("XRANGE", key("results"), "(" .. args.after, "+", "COUNT", args.count)) do
  last = entry[1]
  ids[#ids + 1] = old_submission_of(unflatten(entry[2]).request_id or "")
end
return { last, ids }
