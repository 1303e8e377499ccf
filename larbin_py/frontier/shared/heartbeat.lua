#!lua flags=allow-oom
-- A node reports itself, speaks to the others, and hears of them. It works on a full server too.
local crawl, nodes, beats, values, talk = unpack(KEYS)
local ask = cjson.decode(ARGV[1])
local time = redis.call("TIME")
local now = time[1] + time[2] / 1e6

if ask.create and redis.call("EXISTS", crawl) == 0 then
  redis.call("HSET", crawl, "key", ask.create, "version", ask.version, "created", time[1])
end
local key, version, created, revision = unpack(redis.call("HMGET", crawl, "key", "version", "created", "revision"))
local answer = { key = key, version = version, age = now - (created or 0), nodes = {}, heard = {} }

if ask.key == key and ask.version == version then
  redis.call("HSET", nodes, ask.name, ask.figures)
  redis.call("ZADD", beats, ask.alive and now or 0, ask.name)
  for _, message in ipairs(ask.say) do
    redis.call("XADD", talk, "MAXLEN", "~", 1000, "*", "m", message)
  end
  -- A change with no time is new. One with a time is put back after a loss, unless it has been overtaken.
  for name, change in pairs(ask.changes) do
    local stored = redis.call("HGET", values, name)
    local last = stored and cjson.decode(stored).time or 0
    if change.time == 0 then change.time = math.max(math.floor(now * 1000), last + 1) end
    if change.time > last then redis.call("HSET", values, name, cjson.encode(change)) end
    revision = ask.next_revision
    redis.call("HSET", crawl, "revision", revision)
  end
end

answer.revision = revision or ""
if answer.revision ~= ask.revision then
  local fields = redis.call("HGETALL", values)
  answer.values = {}
  for i = 1, #fields, 2 do answer.values[fields[i]] = cjson.decode(fields[i + 1]) end
end

local figures = redis.call("HGETALL", nodes)
for i = 1, #figures, 2 do
  local beat = tonumber(redis.call("ZSCORE", beats, figures[i]))
  answer.nodes[figures[i]] = { figures = figures[i + 1], beat = beat, alive = math.abs(now - beat) < ask.lease }
end

-- Talk is only for the nodes that are there, so a node that joins starts at the end.
answer.after = ask.after
if not answer.after then
  local last = redis.call("XREVRANGE", talk, "+", "-", "COUNT", 1)[1]
  answer.after = last and last[1] or "0-0"
end
for _, item in ipairs(redis.call("XRANGE", talk, "(" .. answer.after, "+", "COUNT", 200)) do
  answer.heard[#answer.heard + 1] = item[2][2]
  answer.after = item[1]
end
return cjson.encode(answer)
