#!lua
-- All that one node has to say to one partition, as one atomic step.
-- The first line makes a full server refuse the script before it has changed anything.
local seen, lease, fence, urgent, queue = unpack(KEYS)
local streams = { u = urgent, q = queue }
local ask = cjson.decode(ARGV[1])

-- The partition keeps the number of each node's last round. If that is not the number that the node expects,
-- the server has lost writes or the node has lost an answer, and nothing is done until the node knows.
local round_field = "round:" .. ask.node
local answer = { round = tonumber(redis.call("HGET", fence, round_field) or 0) }
if answer.round ~= ask.follows then
  answer.refused = true
  return cjson.encode(answer)
end

local function next_batch(stream)
  if redis.call("EXISTS", stream) == 0 then return 1 end
  local info = redis.call("XINFO", "STREAM", stream)
  for i = 1, #info, 2 do
    if info[i] == "last-generated-id" then return info[i + 1]:match("%d+") + 1 end
  end
end

-- An id is a batch number and a random number of the sender's. A server that has lost writes gives out the
-- same batch numbers again, and the random part keeps an old receipt from removing a different entry.
local batches, new = {}, {}
for i, offer in ipairs(ask.offers) do
  local fingerprint, name, entry = unpack(offer)
  new[i] = (fingerprint == "" or redis.call("SADD", seen, fingerprint) == 1) and "1" or "0"
  if new[i] == "1" then
    batches[name] = batches[name] or next_batch(streams[name])
    redis.call("XADD", streams[name], string.format("%d-%d", batches[name], ask.nonce + i), "e", entry)
  end
end
answer.new = table.concat(new)

-- An entry that is stored is done with, whoever holds the lease by now.
for _, message in ipairs(ask.done) do
  redis.call("XDEL", streams[message:sub(1, 1)], message:sub(2))
end

answer.messages = {}
local holder = redis.call("GET", lease)
if ask.lease == "release" and holder == ask.holder then
  redis.call("DEL", lease)
  holder = false
elseif ask.lease == "hold" and (holder == ask.holder or not holder) then
  redis.call("SET", lease, ask.holder, "PX", ask.lease_ms)
  holder = ask.holder
  -- The fence counts changes of owner. A node that finds it moved knows that its copy is stale.
  if redis.call("HGET", fence, "node") ~= ask.holder then
    redis.call("HSET", fence, "node", ask.holder)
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

-- Reading counts as a round too, so that a node learns when entries that it has copied are lost.
if #ask.offers + #ask.done + #answer.messages > 0 then
  redis.call("HSET", fence, round_field, ask.round)
  answer.round = ask.round
end

answer.free = not holder
answer.queued = redis.call("XLEN", urgent) + redis.call("XLEN", queue)
answer.known = redis.call("SCARD", seen)
return cjson.encode(answer)
