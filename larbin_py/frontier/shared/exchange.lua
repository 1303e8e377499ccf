#!lua
-- All that one node has to say to one partition, as one atomic step.
-- The first line makes a full server refuse the script before it has changed anything.
local seen, lease, fence, urgent, queue = unpack(KEYS)
local streams = { u = urgent, q = queue }
local ask = cjson.decode(ARGV[1])
local answer = { new = {}, messages = {} }

-- An offer is a fingerprint ("" to queue it regardless), a stream and the entry.
for _, offer in ipairs(ask.offers) do
  local new = offer[1] == "" or redis.call("SADD", seen, offer[1]) == 1
  if new then redis.call("XADD", streams[offer[2]], "*", "e", offer[3]) end
  answer.new[#answer.new + 1] = new and "1" or "0"
end
answer.new = table.concat(answer.new)

-- An entry that is stored is done with, whoever holds the lease by now.
for _, message in ipairs(ask.done) do
  redis.call("XDEL", streams[message:sub(1, 1)], message:sub(2))
end

local holder = redis.call("GET", lease)
if ask.lease == "release" and holder == ask.node then
  redis.call("DEL", lease)
  holder = false
elseif ask.lease == "hold" and (holder == ask.node or not holder) then
  redis.call("SET", lease, ask.node, "PX", ask.lease_ms)
  holder = ask.node
  -- The fence counts changes of owner. A node that finds it moved knows that its copy is stale.
  if redis.call("HGET", fence, "node") ~= ask.node then
    redis.call("HSET", fence, "node", ask.node)
    redis.call("HINCRBY", fence, "epoch", 1)
  end
  answer.epoch = tonumber(redis.call("HGET", fence, "epoch"))
  if answer.epoch == ask.epoch and ask.count > 0 then
    for _, name in ipairs({ "u", "q" }) do
      for _, item in ipairs(redis.call("XRANGE", streams[name], "(" .. ask.after[name], "+", "COUNT", ask.count)) do
        answer.messages[#answer.messages + 1] = { name .. item[1], item[2][2] }
      end
    end
  end
end

answer.free = not holder
answer.queued = redis.call("XLEN", urgent) + redis.call("XLEN", queue)
answer.known = redis.call("SCARD", seen)
answer.holds = ask.holds and redis.call("SISMEMBER", seen, ask.holds) == 1
return cjson.encode(answer)
