// The timeline, on which a range of time and some threads can be selected.
import { byId, element, legendElements, whenLookChanges } from "./dom.js";
import { drawLane, lanesOf, levelsOf, STATES } from "./lanes.js";
import { counted, roundStep, timeText } from "./wording.js";

/**
 * Null means all.
 * @typedef {{range: {from: number, to: number} | null, threads: Set<number> | null}} Selection
 */

const SHORTEST_DRAG = 3;
const TICK_SPACING = 90;
const COLUMN_WIDTH = 4;

export class Timeline {
  /**
   * @param {ProfileData} data
   * @param {(selection: Selection) => void} onSelect
   */
  constructor(data, onSelect) {
    byId("timeline-card").hidden = false;
    this.data = data;
    this.onSelect = onSelect;
    this.tracks = byId("tracks");
    /** @type {Selection["range"]} */
    this.range = null;
    this.lanes = lanesOf(data).map(lane => ({
      ...lane,
      chosen: false,
      button: element("button", "", lane.name, " ", element("span", "faint", lane.remark)),
      canvas: element("canvas", ""),
    }));
    for (const lane of this.lanes) {
      lane.button.title = lane.title;
      lane.button.addEventListener("click", () => {
        lane.chosen = !lane.chosen;
        this.announce();
      });
      byId("lane-names").append(lane.button);
      byId("selection").before(lane.canvas);
    }
    byId("clear-selection").addEventListener("click", () => {
      this.range = null;
      for (const lane of this.lanes) lane.chosen = false;
      this.announce();
    });
    const recorded = STATES.filter(
      state => data.metrics.some(metric => metric.series.includes(state.series)));
    byId("states").append(
      ...legendElements(recorded.map(state => [`var(--${state.colour})`, state.label])));
    this.followDrags();
    this.showSelection();
    this.draw();
    whenLookChanges(this.tracks, () => this.draw());
  }

  followDrags() {
    const { tracks } = this;
    const timeAt = (/** @type {number} */ x) => {
      const { left, width } = tracks.getBoundingClientRect();
      const { begin, end } = this.data;
      return begin + Math.min(1, Math.max(0, (x - left) / width)) * (end - begin);
    };
    /** @type {number | null} */
    let anchor = null;
    const stretch = (/** @type {PointerEvent} */ { clientX }) => {
      if (anchor === null) return;
      const [from, to] = [Math.min(anchor, clientX), Math.max(anchor, clientX)].map(timeAt);
      this.range = Math.abs(clientX - anchor) < SHORTEST_DRAG || from === to ? null : { from, to };
      this.showSelection();
    };
    const finish = () => {
      if (anchor !== null) this.announce();
      anchor = null;
    };
    tracks.addEventListener("pointerdown", event => {
      if (event.button !== 0) return;
      anchor = event.clientX;
      tracks.setPointerCapture(event.pointerId);
    });
    tracks.addEventListener("pointermove", stretch);
    tracks.addEventListener("pointercancel", finish);
    tracks.addEventListener("pointerup", event => {
      stretch(event);
      finish();
    });
  }

  /** @param {number} time */
  percentAt(time) {
    return 100 * (time - this.data.begin) / (this.data.end - this.data.begin);
  }

  chosenThreads() {
    return this.lanes.flatMap(lane => lane.chosen ? lane.threads : []);
  }

  announce() {
    this.showSelection();
    const threads = this.chosenThreads();
    this.onSelect({ range: this.range, threads: threads.length > 0 ? new Set(threads) : null });
  }

  showSelection() {
    const { range } = this;
    const threads = this.chosenThreads().length;
    const parts = [];
    const band = byId("selection");
    band.hidden = !range;
    if (range) {
      band.style.left = `${this.percentAt(range.from)}%`;
      band.style.width = `${this.percentAt(range.to) - this.percentAt(range.from)}%`;
      parts.push(`${timeText(range.from)} to ${timeText(range.to)}`);
    }
    if (threads > 0) parts.push(counted(threads, "thread"));
    for (const lane of this.lanes) {
      lane.button.setAttribute("aria-pressed", String(lane.chosen));
      lane.canvas.classList.toggle("left-out", threads > 0 && !lane.chosen);
    }
    byId("range").textContent = parts.length > 0 ? `Showing ${parts.join(", ")}`
      : "Drag to select a range, or click a thread's name.";
    byId("clear-selection").hidden = parts.length === 0;
  }

  draw() {
    const { begin, end } = this.data;
    const width = Math.max(1, this.tracks.clientWidth);
    const levels = levelsOf(this.data, this.lanes, Math.ceil(width / COLUMN_WIDTH));
    this.lanes.forEach((lane, index) => drawLane(lane.canvas, levels[index]));

    const room = (end - begin) * TICK_SPACING / width;
    const step = roundStep(Math.max(1, room));
    const ticks = [];
    for (let time = step * Math.ceil(begin / step); time < end - room / 2; time += step) {
      const tick = element("span", "", end < 2e6 ? `${time / 1e3} ms` : `${time / 1e6} s`);
      tick.style.left = `${this.percentAt(time)}%`;
      ticks.push(tick);
    }
    byId("axis").replaceChildren(...ticks);
  }
}
