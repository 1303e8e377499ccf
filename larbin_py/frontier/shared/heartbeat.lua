#!lua flags=allow-oom
-- A node reports itself, speaks to the others, and hears of them. It works on a full server too.
local crawl, nodes, beats, rules, talk = unpack(KEYS)
local streams = { rules = rules, talk = talk }
local ask = cjson.decode(ARGV[1])
local time = redis.call("TIME")
local now = time[1] + time[2] / 1e6

if ask.create then
  redis.call("HSETNX", crawl, "key", ask.create.key)
  redis.call("HSETNX", crawl, "version", ask.create.version)
end
local answer = { crawl = redis.call("HMGET", crawl, "key", "version"), nodes = {}, heard = {}, after = {} }
if ask.key and ask.key == answer.crawl[1] then
  redis.call("HSET", nodes, ask.name, ask.figures)
  redis.call("ZADD", beats, ask.alive and now or 0, ask.name)
  -- Rules are kept, for nodes that join later. Talk is only for those that are there.
  for _, said in ipairs(ask.say) do
    redis.call("XADD", streams[said[1]], "MAXLEN", "~", said[1] == "talk" and 1000 or 1000000, "*", "m", said[2])
  end
end

local figures = redis.call("HGETALL", nodes)
for i = 1, #figures, 2 do
  local beat = tonumber(redis.call("ZSCORE", beats, figures[i]))
  answer.nodes[#answer.nodes + 1] = { figures[i], figures[i + 1], now - beat < ask.lease }
end

for name, stream in pairs(streams) do
  local after = ask.after[name]
  if not after then
    local last = redis.call("XREVRANGE", stream, "+", "-", "COUNT", 1)[1]
    after = name == "talk" and last and last[1] or "0-0"
  end
  for _, item in ipairs(redis.call("XRANGE", stream, "(" .. after, "+", "COUNT", 200)) do
    answer.heard[#answer.heard + 1] = item[2][2]
    after = item[1]
  end
  answer.after[name] = after
end
return cjson.encode(answer)
