// The page of one profile: a metric and the timeline's selection decide what the rest shows.
import { buildTree, functionCosts, nodeCosts } from "./call_tree.js";
import { moduleColour, moduleLegend, neutralColour } from "./colours.js";
import { byId, element, factElements, offerChoice } from "./dom.js";
import { Explorer } from "./explorer.js";
import { stateOf } from "./lanes.js";
import { Timeline } from "./timeline.js";
import { amountText, countText, shareText, timeText } from "./wording.js";

/** @typedef {import("./timeline.js").Selection} Selection */
/** @typedef {import("./dom.js").Fact} Fact */

/**
 * An event that straddles an end of the range counts in proportion.
 * @param {Events} events
 * @param {Metric} metric
 * @param {Selection} selection
 */
function selectedPart({ series, thread, start, span }, metric, { range, threads }) {
  return (/** @type {number} */ event) => {
    if (!metric.series.includes(series[event])) return 0;
    if (threads && !threads.has(thread[event])) return 0;
    if (!range) return 1;
    const overlap =
      Math.min(range.to, start[event] + span[event]) - Math.max(range.from, start[event]);
    return overlap < 0 ? 0 : span[event] === 0 ? 1 : overlap / span[event];
  };
}

/**
 * By how much of the whole run's CPU flame graph they cover, so that no selection changes a colour.
 * @param {ProfileData} data
 * @param {import("./call_tree.js").CallTree} tree
 */
function modulesByArea({ functions, events }, tree) {
  const { total } = nodeCosts(tree, events, event => Number(stateOf(events.series[event]) === 0));
  /** @type {Map<string, number>} */
  const costs = new Map();
  tree.callee.forEach((fn, node) => {
    const module = functions.module[fn];
    costs.set(module, (costs.get(module) || 0) + total[node]);
  });
  costs.delete("");
  return [...costs].sort((left, right) => right[1] - left[1]).map(([module]) => module);
}

/**
 * @param {ProfileData} data
 * @returns {Fact[]}
 */
function runFacts({ duration, frequency, threads, stacks }) {
  /** @type {[boolean, string, string][]} */
  const facts = [
    [duration > 0, "Duration", timeText(duration)],
    [frequency > 0, "Rate", `${countText(frequency)} Hz`],
    [duration > 0, "Threads", countText(new Set(threads.map(thread => thread.tid)).size)],
    [stacks.walked > 0, "Complete stacks", shareText(stacks.complete, stacks.walked)],
  ];
  return facts.filter(([known]) => known).map(([, label, value]) => [label, value]);
}

/**
 * @param {number} amount
 * @param {number} whole
 * @param {string} unit
 */
function amountWithBar(amount, whole, unit) {
  const bar = element("span", "share", shareText(amount, whole));
  bar.style.setProperty("--share", shareText(amount, whole));
  return [amountText(amount, unit), " ", bar];
}

/** @param {ProfileData} data */
export function showProfile(data) {
  const { functions } = data;
  const tree = buildTree(data);
  const modules = modulesByArea(data, tree);
  const ranks = new Map(modules.map((module, rank) => [module, rank]));
  let metricIndex = data.metrics.findIndex(metric => metric.word === data.metric);
  /** @type {Selection} */
  let selection = { range: null, threads: null };

  /** @returns {import("./explorer.js").View} */
  function currentView() {
    const metric = data.metrics[metricIndex];
    const { unit } = metric;
    const costs = nodeCosts(tree, data.events, selectedPart(data.events, metric, selection));
    const byFunction = functionCosts(tree, costs);
    const whole = costs.total[0];
    const worded = (/** @type {number} */ amount) =>
      `${amountText(amount, unit)} (${shareText(amount, whole)})`;
    const column = (/** @type {string} */ heading, /** @type {Float64Array} */ amounts) => ({
      heading,
      className: "number",
      width: `calc(${Math.max(8, amountText(whole, unit).length)}ch + 92px)`,
      key: (/** @type {number} */ fn) => amounts[fn],
      cell: (/** @type {number} */ fn) => amountWithBar(amounts[fn], whole, unit),
    });
    /** @type {Fact[]} */
    const facts = [[metric.title, amountText(whole, unit)]];
    if (data.frequency > 0) facts.push(["Samples", countText(costs.samples)]);
    byId("facts").replaceChildren(...factElements([...facts, ...runFacts(data)]));
    return {
      sides: [costs],
      byFunction: [byFunction],
      side: 0,
      unit,
      columns: [column("Self", byFunction.self), column("Total", byFunction.total)],
      colourOf({ fn }) {
        const rank = ranks.get(functions.module[fn]);
        if (rank === undefined && functions.name[fn].startsWith("[")) return neutralColour();
        return moduleColour(rank === undefined ? modules.length : rank, functions.name[fn]);
      },
      legend: () => moduleLegend(modules),
      describe: ([amount]) => worded(amount),
      cell: ([amount], [total]) => amountWithBar(amount, total, unit),
    };
  }

  const explorer = new Explorer(functions, tree, currentView());
  const labels = data.metrics.map(metric => metric.title.replace(/ time$/, ""));
  offerChoice(byId("metrics"), labels, metricIndex, index => {
    metricIndex = index;
    explorer.show(currentView());
  });
  if (data.end <= data.begin) return;
  new Timeline(data, selected => {
    selection = selected;
    explorer.show(currentView());
  });
}
