// The page of a change: costs before and after, coloured where they differ by more than noise.
import { buildTree, functionCosts, nodeCosts } from "./call_tree.js";
import { changeColour, neutralColour } from "./colours.js";
import { byId, element, factElements, offerChoice } from "./dom.js";
import { Explorer } from "./explorer.js";
import { amountText, changeText, counted } from "./wording.js";

/**
 * Each side's costs for one run, or as shares of its whole.
 * @param {ComparisonData} data
 * @param {import("./call_tree.js").CallTree} tree
 */
function costsOfSides({ events, runs, normalize }, tree) {
  return runs.map((count, side) => {
    const { self, total } = nodeCosts(tree, events, event => Number(events.series[event] === side));
    const divisor = (normalize ? total[0] : count) || 1;
    const scaled = (/** @type {number} */ amount) => amount / divisor;
    return { self: self.map(scaled), total: total.map(scaled), whole: total[0] / count };
  });
}

/**
 * @param {number[]} amounts before and after
 * @param {string} unit
 * @param {boolean} coloured
 */
function changeElement([before, after], unit, coloured) {
  const className = !coloured || before === after ? "" : after > before ? "grew" : "shrank";
  return element("span", className, changeText(after - before, unit));
}

/**
 * @param {ComparisonData} data
 * @param {number[]} wholes
 */
function showWholes({ metric: { title, unit }, runs, facts }, [before, after]) {
  const averaged = (/** @type {number} */ count) =>
    count > 1 ? `, mean of ${counted(count, "run")}` : "";
  const ratio = before > 0 ? ` (${changeText(after / before - 1, "share")})` : "";
  byId("facts").replaceChildren(...factElements([
    [`${title} before${averaged(runs[0])}`, amountText(before, unit)],
    [`${title} after${averaged(runs[1])}`, amountText(after, unit)],
    ["Change", changeText(after - before, unit) + ratio],
    ...facts,
  ]));
}

/** @param {ComparisonData} data */
export function showComparison(data) {
  const tree = buildTree(data);
  const sides = costsOfSides(data, tree);
  const byFunction = sides.map(costs => functionCosts(tree, costs));
  const unit = data.normalize ? "share" : data.metric.unit;
  const names = new Set(data.significant);
  const significant = data.functions.name.map(name => names.has(name));
  showWholes(data, sides.map(side => side.whole));
  const digits = Math.max(11, ...sides.map(side => amountText(side.total[0], unit).length));
  const width = `calc(${digits}ch + 24px)`;

  /** @returns {import("./function_table.js").Column} */
  const changeColumn = (/** @type {string} */ heading, /** @type {"self" | "total"} */ kind) => ({
    heading,
    className: "number",
    width,
    key: fn => Math.abs(byFunction[1][kind][fn] - byFunction[0][kind][fn]),
    cell: fn => [changeElement(byFunction.map(costs => costs[kind][fn]), unit, significant[fn])],
  });
  const verdicts = new Map(data.verdicts.map(([name, ...texts]) => [name, texts]));
  const judged = data.functions.name.map(name => {
    const [self, total, verdict] = verdicts.get(name) || ["", "", ""];
    return { self, total, verdict };
  });
  const fromTo = (/** @type {number[]} */ [before, after]) =>
    `${amountText(before, unit)} → ${amountText(after, unit)} ` +
    `(${changeText(after - before, unit)})`;

  /** @type {import("./explorer.js").View} */
  const view = {
    sides,
    byFunction,
    side: 1,
    unit,
    columns: [changeColumn("Self change", "self"), changeColumn("Total change", "total"),
      { heading: "Total before", className: "number", width, key: fn => byFunction[0].total[fn],
        cell: fn => [amountText(byFunction[0].total[fn], unit)] },
      { heading: "Verdict", className: "number", width, key: fn => judged[fn].verdict,
        cell: fn => [judged[fn].verdict] }],
    moreFacts: fn => [["Interval of the total change", judged[fn].total],
      ["Interval of the self change", judged[fn].self]],
    colourOf: ({ fn, totals }) =>
      significant[fn] ? changeColour(totals[0], totals[1]) : neutralColour(),
    legend: () => [[changeColour(1, 3), "Grew"], [changeColour(3, 1), "Shrank"],
      [neutralColour(), "Within the noise"]],
    describe: fromTo,
    cell: amounts => [changeElement(amounts, unit, false)],
  };
  const explorer = new Explorer(data.functions, tree, view);
  offerChoice(byId("metrics"), ["Before", "After"], view.side,
    side => explorer.show({ ...view, side }));
}
