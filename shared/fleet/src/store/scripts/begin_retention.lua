-- Notes the caller's retention settings. Returns 1 if they are to be applied to what is stored, and
-- `retention:due` then stays until `end_retention.lua` removes it.

local noted = redis.call("SET", key("retention"), args.retention, "GET")
-- Earlier releases did not note their settings, and an upgrade must remove nothing.
if noted and noted ~= args.retention then
  redis.call("SADD", key("retention", "replaced"), noted)
  redis.call("SREM", key("retention", "replaced"), args.retention)
elseif redis.call("EXISTS", key("retention", "due")) == 0 then
  return 0
end
redis.call("SET", key("retention", "due"), args.token)
return 1
