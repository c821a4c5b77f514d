// The timeline's lanes: which threads each holds, and the drawing of their states.
import { freshContext, themeColour } from "./dom.js";
import { counted } from "./wording.js";

/** @typedef {{name: string, remark: string, title: string, threads: number[]}} Lane */

/** From the bottom of a lane up, each with its series of events. */
export const STATES = [
  { label: "Running", colour: "running", series: 0 },
  { label: "Runnable", colour: "runnable", series: 2 },
  { label: "Blocked", colour: "blocked", series: 1 },
];
const MOST_LANES = 64;
const KERNEL_SERIES = 64;

/**
 * Time in the kernel may have a series of its own, and is running time too.
 * @param {number} series
 */
export function stateOf(series) {
  return series === KERNEL_SERIES ? 0 : series;
}

/**
 * A lane for each of the busiest threads, in the order they started, and one for the rest.
 * @param {ProfileData} data
 * @returns {Lane[]}
 */
export function lanesOf({ threads, events }) {
  const running = new Float64Array(threads.length);
  events.series.forEach((series, event) => {
    if (stateOf(series) === 0) running[events.thread[event]] += events.amount[event];
  });
  const busiest = [...threads.keys()].sort((left, right) => running[right] - running[left]);
  const rest = busiest.length > MOST_LANES ? busiest.splice(MOST_LANES - 1) : [];
  const lanes = busiest.sort((left, right) => left - right).map(id => {
    const { name, tid, process, pid } = threads[id];
    const title = `${name} (tid ${tid}) of ${process} (pid ${pid})`;
    return { name, remark: tid, title, threads: [id] };
  });
  if (rest.length === 0) return lanes;
  const name = counted(rest.length, "other thread");
  return [...lanes, { name, remark: "", title: name, threads: rest }];
}

/**
 * How many of a lane's threads there were during each column, on average.
 * @typedef {object} Levels
 * @property {Float32Array} alive
 * @property {Float32Array[]} states by series
 */

/**
 * Time that only the kernel's counts tell of belongs wherever the samples leave a gap.
 * @param {Levels} levels
 * @param {number[]} remainders by series, in columns
 */
function fillGaps({ alive, states }, remainders) {
  const gaps = alive.map(
    (count, column) => Math.max(0, states.reduce((left, level) => left - level[column], count)));
  const room = gaps.reduce((sum, gap) => sum + gap, 0);
  if (room === 0) return;
  states.forEach((level, series) =>
    gaps.forEach((gap, column) => level[column] += remainders[series] * gap / room));
}

/**
 * @param {ProfileData} data
 * @param {Lane[]} lanes
 * @param {number} columns
 * @returns {Levels[]}
 */
export function levelsOf({ threads, events, begin, end }, lanes, columns) {
  const perColumn = (end - begin) / columns;
  /** @type {(level: Float32Array, start: number, span: number, density: number) => void} */
  const spread = (level, start, span, density) => {
    const from = (start - begin) / perColumn;
    const to = Math.min(columns, from + span / perColumn);
    for (let column = Math.floor(from); column < to; column++) {
      level[column] += density * (Math.min(to, column + 1) - Math.max(from, column));
    }
  };
  const empty = () => new Float32Array(columns);
  const levels = lanes.map(() => ({ alive: empty(), states: STATES.map(empty) }));
  const remainders = lanes.map(() => STATES.map(() => 0));
  const laneOf = new Int32Array(threads.length);
  lanes.forEach((lane, index) => lane.threads.forEach(id => {
    laneOf[id] = index;
    spread(levels[index].alive, threads[id].start, threads[id].end - threads[id].start, 1);
  }));
  events.series.map(stateOf).forEach((series, event) => {
    const [lane, span, amount] = [laneOf[events.thread[event]], events.span[event],
      events.amount[event]];
    if (series >= STATES.length || span === 0) return;
    if (events.samples[event] === 0) remainders[lane][series] += amount / perColumn;
    else spread(levels[lane].states[series], events.start[event], span, amount / span);
  });
  levels.forEach((lane, index) => fillGaps(lane, remainders[index]));
  return levels;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Levels} levels
 */
export function drawLane(canvas, { alive, states }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = freshContext(canvas, width, height);
  const sums = alive.map((_, column) => states.reduce((sum, level) => sum + level[column], 0));
  const peak = Math.max(1, ...alive);
  const edge = (/** @type {number} */ column) => Math.round(column * width / alive.length);
  /** @type {(colour: string, level: Float32Array, tops: Float32Array) => void} */
  const stack = (colour, level, tops) => {
    context.fillStyle = themeColour(colour);
    context.beginPath();
    level.forEach((count, column) => {
      // Samples can overlap a little in time, and so add up to more than there was.
      const size = height * count / (level === alive ? peak : Math.max(peak, sums[column]));
      context.rect(edge(column), tops[column] -= size, edge(column + 1) - edge(column), size);
    });
    context.fill();
  };
  stack("well", alive, alive.map(() => height));
  const tops = alive.map(() => height);
  for (const { colour, series } of STATES) stack(colour, states[series], tops);
}
