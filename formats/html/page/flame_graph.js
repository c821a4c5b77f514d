// Draws a flame graph's visible rows on a canvas, and tells which frame the pointer is on.
import { matchColour, neutralColour } from "./colours.js";
import { byId, freshContext, themeColour, whenLookChanges } from "./dom.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { frameLabel } from "./wording.js";

/** @typedef {import("./flame_layout.js").Frame} Frame */
/** @typedef {import("./flame_layout.js").Box} Box */

/**
 * @typedef {object} FlameScene
 * @property {import("./flame_layout.js").FlameLayout} layout
 * @property {Frame[]} zoom from the root to the frame that fills the width
 * @property {boolean[] | null} matches by function, during a search
 * @property {(frame: Frame) => string} colourOf
 * @property {(frame: Frame) => Node[]} describe
 */

const ROW = 20;
const FEWEST_ROWS = 6;
const ROOMY_ROWS = 16;
const ROWS_AHEAD = 400;  // a deeper graph grows as it is scrolled

export class FlameGraph {
  /**
   * @param {string[]} names
   * @param {(frame: Frame) => void} onClick
   */
  constructor(names, onClick) {
    this.names = names;
    this.scroller = byId("flame-scroller");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
    /** @type {FlameScene | null} */
    this.scene = null;
    /** @type {Box[][]} */
    this.rows = [];

    this.canvas.addEventListener("mousemove", event => {
      const frame = this.frameAt(event);
      this.canvas.style.cursor = frame ? "pointer" : "";
      if (frame && this.scene) showTooltip(event, this.scene.describe(frame));
      else hideTooltip();
    });
    this.canvas.addEventListener("mouseleave", hideTooltip);
    this.canvas.addEventListener("click", event => {
      const frame = this.frameAt(event);
      hideTooltip();
      if (frame) onClick(frame);
    });
    this.scroller.addEventListener("scroll", () => this.draw());
    addEventListener("resize", () => this.draw());
    whenLookChanges(this.scroller, () => this.draw());
  }

  /** @param {FlameScene} scene */
  show(scene) {
    this.scene = scene;
    this.draw();
  }

  /** @param {MouseEvent} event */
  frameAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW)] || [];
    const box = row.find(({ x, width }) => x <= offsetX && offsetX < x + width);
    return box && box.frame;
  }

  draw() {
    const { scene, scroller, canvas } = this;
    if (!scene) return;
    const width = scroller.clientWidth;
    const reached = Math.max(scene.zoom.length, Math.ceil(scroller.scrollTop / ROW));
    this.rows = scene.layout.rows(scene.zoom, width, reached + ROWS_AHEAD);
    byId("flame-extent").style.height = `${Math.max(FEWEST_ROWS, this.rows.length) * ROW}px`;
    // A few thin spikes must not push the rest of the page down.
    const broadRows = this.rows.filter(row => row.some(box => box.width > width / 50)).length;
    scroller.style.maxHeight = `min(60vh, ${Math.max(ROOMY_ROWS, broadRows + 2) * ROW}px)`;
    const { clientHeight: height, scrollTop: top } = scroller;
    canvas.style.height = `${height}px`;

    const context = freshContext(canvas, width, height);
    const { fontSize, fontFamily } = getComputedStyle(canvas);
    context.font = `${fontSize} ${fontFamily}`;
    context.textBaseline = "middle";
    const pen = { colour: themeColour("text"), advance: context.measureText("m").width };
    const last = Math.min(this.rows.length, Math.ceil((top + height) / ROW));
    for (let depth = Math.floor(top / ROW); depth < last; depth++) {
      for (const box of this.rows[depth]) {
        const { fn } = box.frame;
        const matched = scene.matches && scene.matches[fn];
        const faded = scene.matches ? !matched : depth < scene.zoom.length - 1;
        context.globalAlpha = faded ? 0.45 : 1;
        context.fillStyle = matched ? matchColour()
          : depth === 0 ? neutralColour() : scene.colourOf(box.frame);
        this.drawBox(context, box, depth * ROW - top, pen);
      }
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} y
   * @param {{colour: string, advance: number}} pen
   */
  drawBox(context, { frame, x, width }, y, pen) {
    const padding = 5;
    if (width < 4) {
      context.fillRect(x, y, width * 0.8, ROW - 1);
      return;
    }
    context.beginPath();
    context.roundRect(Math.round(x), y, Math.round(x + width) - Math.round(x) - 1, ROW - 1, 3);
    context.fill();
    const room = Math.floor((width - 2 * padding) / pen.advance);
    if (room < 3) return;
    context.fillStyle = pen.colour;
    context.fillText(frameLabel(this.names[frame.fn], room), x + padding, y + ROW / 2,
      width - 2 * padding);
  }
}
