local function busy_part(count)
  local sum = 0
  for step = 1, count do sum = (sum + step * step) % 7 end
  return sum
end

while os.clock() < 0.4 do busy_part(1000000) end
