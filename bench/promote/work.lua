-- Calls, loops, tables, strings and closures. Prints a checksum.
local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end

local function sieve(limit)
  local composite, count = {}, 0
  for i = 1, limit do composite[i] = false end
  for i = 2, limit do
    if not composite[i] then
      count = count + 1
      for j = i * i, limit, i do composite[j] = true end
    end
  end
  return count
end

local function words(count)
  local list, length = {}, 0
  for i = 1, count do list[i] = string.format("w%d", i * 7919 % 10007) end
  table.sort(list, function(a, b) return a < b end)
  for _, word in ipairs(list) do length = length + #word:upper() end
  return length
end

local function orbit(steps)
  local body = { x = 1.0, y = 0.0, vx = 0.0, vy = 1.0 }
  for _ = 1, steps do
    local r = math.sqrt(body.x * body.x + body.y * body.y)
    body.vx = body.vx - 0.001 * body.x / (r * r * r)
    body.vy = body.vy - 0.001 * body.y / (r * r * r)
    body.x, body.y = body.x + 0.001 * body.vx, body.y + 0.001 * body.vy
  end
  return math.floor(body.x * 1000)
end

print(fib(32), sieve(2000000), words(40000), orbit(1000000))
