-- Takes a damaged submission out of the import. Its keys join the set `unimported`, and so stay.

if redis.call("ZREM", key("submissions"), args.id) == 0 then
  return
end

local function keep(kind, name)
  if type(name) == "string" then
    redis.call("SADD", key("unimported"), key(kind, name))
  end
end

keep("submission", args.id)
keep("files", redis.pcall("HGET", key("submission", args.id), "files"))
for _, request_id in ipairs(old_runs(args.id)) do
  keep("run", request_id)
  keep("trail", request_id)
  keep("packed-trail", request_id)
  keep("assignment", redis.pcall("HGET", key("run", request_id), "assignment"))
end
