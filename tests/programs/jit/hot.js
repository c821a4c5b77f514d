// Spends its time in `innermost`, called from `middle`, called from `outermost`.
function innermost(count) {
  let sum = 0;
  for (let step = 0; step < count; step++) sum = (sum * 31 + step) | 0;
  return sum;
}

function middle() {
  let sum = 0;
  for (let round = 0; round < 100; round++) sum ^= innermost(10000);
  return sum;
}

function outermost() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 1e6) middle();
}

outermost();
