// `level1` is called only by `level0`, `level2` only by `level1`, and so on. The functions are
// short, and are called in many ways, so that most samples fall in prologues, epilogues and V8's
// built-in functions. Usage: ladder.js MILLISECONDS
const shapes = [{a: 1}, {b: 1, a: 2}, {c: 1, a: 3}, {d: 1, a: 4}, {e: 1, a: 5}, {f: 1, a: 6}];
const table = new Map();
const failure = new Error();
let kept = {};

function level6(step, unused, alsoUnused) {
  if (step % 4096 == 4095) throw failure;
  if (step % 64 == 0) return /(\d)+5/.test(`n${step}`) ? JSON.stringify(shapes[1]).length : 0;
  return shapes[step % 6].a;
}

function level5(step) {
  table.set(step & 255, kept);
  kept.last = [step];
  return level6(step) + 1;
}

function level4(step) {
  this.sum = level5.call(null, step, 1, 2, 3);
}

function level3(...steps) {
  return new level4(...steps).sum + 1;
}

const bound = level3.bind(null);

function level2(step) {
  try {
    return [step].map(bound)[0];
  } catch {
    return 0;
  }
}

function level1() {
  let sum = 0;
  for (let step = 0; step < 100000; step++) sum += level2.apply(null, [step]);
  return sum;
}

function level0() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < process.argv[2] * 1000) level1();
}

level0();
