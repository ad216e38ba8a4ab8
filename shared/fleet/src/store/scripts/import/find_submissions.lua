-- Returns the ids of the old submissions that the runs in `args.request_ids` belong to.

local ids = {}
for _, request_id in ipairs(cjson.decode(args.request_ids)) do
  ids[#ids + 1] = old_submission_of(request_id)
end
return ids
