-- Calls, tables, strings, sorting, patterns, errors and coroutines.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local sum = 0
for round = 1, tonumber(arg[1] or 1) do
  local rows = {}
  for i = 1, 100 do rows[i] = { id = (i * 7919 + round) % 1009, name = "row " .. i } end
  table.sort(rows, function(a, b) return a.id < b.id end)
  local each = coroutine.wrap(function()
    for _, row in ipairs(rows) do coroutine.yield(row) end
  end)
  for row in each do
    local _, text = pcall(function()
      if row.id % 10 == 0 then error(row.name, 0) end
      return (row.name:gsub("%d+", "#"))
    end)
    sum = sum + #string.format("%s=%d", text, row.id)
  end
  sum = sum + fib(15)
end
print(sum)
