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

/**
 * A lane for each of the busiest threads, in the order they started, and one for the rest.
 * @param {ProfileData} data
 * @returns {Lane[]}
 */
export function lanesOf({ threads, events }) {
  const running = new Float64Array(threads.length);
  events.series.forEach((series, event) => {
    if (series === 0) running[events.thread[event]] += events.amount[event];
  });
  const busiest = [...threads.keys()].sort((left, right) => running[right] - running[left]);
  const rest = busiest.length > MOST_LANES ? busiest.splice(MOST_LANES - 1) : [];
  const lanes = busiest.sort((left, right) => left - right).map(id => {
    const { name, tid, process, pid } = threads[id];
    const title = `${name} (tid ${tid}) of ${process} (pid ${pid})`;
    return { name, remark: String(tid), title, threads: [id] };
  });
  if (rest.length === 0) return lanes;
  const name = counted(rest.length, "other thread");
  return [...lanes, { name, remark: "", title: name, threads: rest }];
}

/**
 * For each lane and series, how many threads were in that state during each column, on average.
 * @param {ProfileData} data
 * @param {Lane[]} lanes
 * @param {number} columns
 */
export function occupancy({ threads, events, duration }, lanes, columns) {
  const levels = lanes.map(() => STATES.map(() => new Float32Array(columns)));
  const laneOf = new Int32Array(threads.length);
  lanes.forEach((lane, index) => lane.threads.forEach(thread => laneOf[thread] = index));
  const perColumn = duration / columns;
  events.series.forEach((series, event) => {
    if (series >= STATES.length || events.span[event] === 0) return;
    const level = levels[laneOf[events.thread[event]]][series];
    const density = events.amount[event] / events.span[event];
    const from = events.start[event] / perColumn;
    const to = Math.min(columns, from + events.span[event] / perColumn);
    for (let column = Math.floor(from); column < to; column++) {
      level[column] += density * (Math.min(to, column + 1) - Math.max(from, column));
    }
  });
  return levels;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Float32Array[]} levels by series
 * @param {Thread[]} threads
 * @param {number} duration
 */
export function drawLane(canvas, levels, threads, duration) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const context = freshContext(canvas, width, height);
  context.fillStyle = themeColour("well");
  for (const { start, end } of threads) {
    context.fillRect(start / duration * width, 0, (end - start) / duration * width, height);
  }
  const sums = levels[0].map((_, column) => levels.reduce((sum, level) => sum + level[column], 0));
  // One thread's samples can overlap a little in time, which must not shrink the rest of its lane.
  const peak = threads.length > 1 ? Math.max(1, ...sums) : 1;
  const step = width / sums.length;
  const tops = sums.map(() => height);
  for (const { colour, series } of STATES) {
    context.fillStyle = themeColour(colour);
    context.beginPath();
    levels[series].forEach((level, column) => {
      const size = height * level / Math.max(peak, sums[column]);
      if (size > 0) context.rect(column * step, tops[column] -= size, step, size);
    });
    context.fill();
  }
}
