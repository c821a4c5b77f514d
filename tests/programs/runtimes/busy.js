// Leans on node's own signals and threads: a worker, a child, a handler, and a WebAssembly trap.
const {Worker} = require('worker_threads');
const {execFileSync} = require('child_process');

function churn() {
  let sum = 0;
  for (let round = 0; round < 500000; round++) sum += JSON.stringify({round}).length;
  return sum;
}

// One function, which reads the first word of a memory that has no pages.
const reader = new Uint8Array([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 127, 3, 2, 1, 0, 5, 3, 1, 0, 0,
  7, 5, 1, 1, 102, 0, 0, 10, 9, 1, 7, 0, 65, 0, 40, 2, 0, 11]);
try {
  new WebAssembly.Instance(new WebAssembly.Module(reader)).exports.f();
} catch (error) {
  console.log(error.message);
}
console.log(churn(), execFileSync('echo', ['child']).toString());
const worker = new Worker(`(${churn})(); setInterval(() => {}, 1000)`, {eval: true});
worker.on('online', () => process.kill(process.pid, 'SIGUSR2'));
process.on('SIGUSR2', () => worker.terminate().then(() => console.log('ended')));
