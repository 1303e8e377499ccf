#!lua flags=allow-oom
-- From format version 1 to 2, as one atomic step. The partitions stay as they are.
-- Version 1 kept pauses and dropped hosts as a stream of messages, which become shared values.
local crawl, values, rules = unpack(KEYS)

if redis.call("HGET", crawl, "version") == "1" then
  -- The place in the stream stands in for the time, so that any later change wins.
  for place, item in ipairs(redis.call("XRANGE", rules, "-", "+")) do
    local message = cjson.decode(item[2][2])
    local name = message.action == "drop_host" and "dropped:" .. message.arguments[1] or "paused"
    redis.call("HSET", values, name, cjson.encode({ value = message.action ~= "resume", time = place }))
  end
  redis.call("DEL", rules)
  redis.call("HSET", crawl, "version", "2", "revision", "migrated")
end
return "{}"
