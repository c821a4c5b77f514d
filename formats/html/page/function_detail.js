// One function: where it is defined, what it costs, who calls it and what it calls.
import { callCosts } from "./call_tree.js";
import { byId, element, factElements } from "./dom.js";
import { countText, rowLabel } from "./wording.js";

const MOST_NEIGHBOURS = 50;

/**
 * @param {Functions} functions
 * @param {number} fn
 * @param {string} total
 * @param {string} self empty where there is no such thing
 * @param {[string, string][]} more
 */
export function functionSummary({ name, source, module }, fn, total, self, more = []) {
  const facts = factElements([["Total", total], ["Self", self]]);
  return [
    element("h2", "", name[fn]),
    element("p", "faint", [source[fn], module[fn]].filter(Boolean).join(" · ")),
    element("dl", "figures", ...facts.slice(0, self ? 2 : 1), ...factElements(more)),
  ];
}

/**
 * @param {import("./explorer.js").Explorer} explorer
 * @param {import("./explorer.js").View} view
 * @param {number} fn
 */
export function showDetail(explorer, view, fn) {
  const { functions, tree } = explorer;
  const calls = view.sides.map(costs => callCosts(tree, costs, fn));
  const totals = view.byFunction.map(costs => costs.total[fn]);

  const list = (/** @type {"callers" | "callees"} */ end, /** @type {string} */ heading) => {
    const largest = (/** @type {number} */ other) =>
      calls.reduce((most, side) => Math.max(most, side[end][other]), 0);
    const others = [...functions.name.keys()].filter(other => largest(other) > 0)
      .sort((left, right) => largest(right) - largest(left));
    const rows = others.slice(0, MOST_NEIGHBOURS).map(other => {
      const row = element("button", "neighbour",
        element("span", "name", rowLabel(functions.name[other])),
        element("span", "number", ...view.cell(calls.map(side => side[end][other]), totals)));
      row.title = functions.name[other];
      row.addEventListener("click", () => explorer.select(other));
      return row;
    });
    const left = others.length - rows.length;
    const remark = left > 0 ? `and ${countText(left)} more` : rows.length > 0 ? "" : "None";
    const section = element("div", "", element("h3", "", heading), ...rows,
      element("p", "faint", remark));
    section.id = end;
    return section;
  };

  const self = view.describe(view.byFunction.map(costs => costs.self[fn]));
  const more = view.moreFacts ? view.moreFacts(fn).filter(([, text]) => text) : [];
  byId("detail").replaceChildren(
    ...functionSummary(functions, fn, view.describe(totals), self, more),
    list("callers", "Callers"), list("callees", "Callees"));
}
