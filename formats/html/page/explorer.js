// Keeps the flame graph, the search, the table and the selected function in step.
import { markedCost } from "./call_tree.js";
import { byId, darkScheme, element, legendElements, offerChoice } from "./dom.js";
import { FlameGraph } from "./flame_graph.js";
import { FlameLayout } from "./flame_layout.js";
import { functionSummary, showDetail } from "./function_detail.js";
import { FunctionTable, identityColumns } from "./function_table.js";
import { amountText, shareText } from "./wording.js";

/** @typedef {import("./call_tree.js").Costs} Costs */
/** @typedef {import("./flame_layout.js").Frame} Frame */

/**
 * What to show, and how. Arrays of amounts have one for each side.
 * @typedef {object} View
 * @property {Costs[]} sides by node: one for a profile; before and after for a comparison
 * @property {Costs[]} byFunction
 * @property {number} side the one that gives the widths
 * @property {string} unit
 * @property {import("./function_table.js").Column[]} columns
 * @property {(fn: number) => [string, string][]} [moreFacts] those without a text are left out
 * @property {(frame: Frame) => string} colourOf
 * @property {() => [string, string][]} legend
 * @property {(amounts: number[]) => string} describe
 * @property {(amounts: number[], wholes: number[]) => import("./dom.js").Content[]} cell
 */

/**
 * C++ names are full of what regular expressions take for operators, so plain text matches too.
 * @param {string[]} names
 * @param {string} query
 */
function matchesOf(names, query) {
  const text = query.toLowerCase();
  let pattern = /(?!)/;
  try {
    pattern = new RegExp(query, "i");
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  return names.map(
    (name, fn) => fn > 0 && (name.toLowerCase().includes(text) || pattern.test(name)));
}

export class Explorer {
  /**
   * @param {Functions} functions
   * @param {import("./call_tree.js").CallTree} tree
   * @param {View} view
   */
  constructor(functions, tree, view) {
    byId("flame-card").hidden = byId("function-cards").hidden = false;
    this.functions = functions;
    this.tree = tree;
    this.view = view;
    this.inverted = false;
    this.layout = new FlameLayout(tree, view.sides, view.side, false);
    /** @type {number[]} functions from the root, so that a zoom outlasts a change of view */
    this.zoomPath = [];
    /** @type {boolean[] | null} */
    this.matches = null;
    this.chosen = 0;
    this.table = new FunctionTable(fn => this.select(fn));
    this.flame = new FlameGraph(functions.name, frame => this.zoomTo(frame));
    this.listen();
    this.show(view);
  }

  listen() {
    const search = /** @type {HTMLInputElement} */ (byId("search"));
    search.addEventListener("input", () => {
      this.matches = search.value ? matchesOf(this.functions.name, search.value) : null;
      this.showFlame();
      this.showTable();
    });
    offerChoice(byId("direction"), ["Top down", "Inverted"], 0, index => {
      this.inverted = index === 1;
      this.zoomPath = [];
      this.show(this.view);
    });
    byId("reset-zoom").addEventListener("click", () => this.zoomTo(this.layout.root));
    darkScheme.addEventListener("change", () => this.showFlame());
    addEventListener("keydown", event => {
      if (event.target === search) return;
      if (event.key === "Escape") this.zoomTo(this.layout.root);
      if (event.key !== "/") return;
      event.preventDefault();
      search.focus();
    });
  }

  /** @param {View} view */
  show(view) {
    this.view = view;
    this.layout = new FlameLayout(this.tree, view.sides, view.side, this.inverted);
    this.showFlame();
    this.showTable();
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.zoomPath = [];
    for (let step = frame; step.parent; step = step.parent) this.zoomPath.push(step.fn);
    this.zoomPath.reverse();
    this.showFlame();
    if (frame.parent) this.select(frame.fn);
  }

  /** @param {number} fn 0 for whichever comes first in the table */
  select(fn) {
    this.chosen = fn;
    const shown = fn || this.table.functions[0];
    this.table.mark(shown);
    if (shown) showDetail(this, this.view, shown);
    else byId("detail").replaceChildren(element("p", "faint", "No function to show."));
  }

  showFlame() {
    const { view, layout, matches, functions } = this;
    const costs = view.sides[view.side];
    const worded = (/** @type {number} */ amount) => amountText(amount, view.unit) +
      (view.unit === "share" ? "" : ` (${shareText(amount, costs.total[0])})`);
    const describe = (/** @type {Frame} */ frame) => functionSummary(functions, frame.fn,
      view.describe(frame.totals),
      this.inverted ? "" : view.describe(view.sides.map(side => side.self[frame.nodes[0]])));
    const zoom = layout.follow(this.zoomPath);
    this.flame.show({ layout, zoom, matches, colourOf: view.colourOf, describe });

    const focus = zoom[zoom.length - 1];
    byId("zoom").textContent = focus.parent
      ? `Zoomed to ${worded(focus.totals[view.side])}: ${functions.name[focus.fn]}`
      : costs.total[0] > 0 ? "Click a frame to zoom." : "Nothing was recorded here.";
    byId("reset-zoom").hidden = !focus.parent;
    byId("matched").textContent =
      matches ? `Matched ${worded(markedCost(this.tree, costs, matches))}` : "";
    byId("colours").replaceChildren(...legendElements(view.legend()));
  }

  showTable() {
    const { view, matches, functions } = this;
    const shown = [...functions.name.keys()].filter(
      fn => (!matches || matches[fn]) && view.byFunction.some(costs => costs.total[fn] > 0));
    this.table.show([...view.columns, ...identityColumns(functions)], shown);
    this.select(this.chosen);
  }
}
