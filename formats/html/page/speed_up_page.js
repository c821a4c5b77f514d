// The page of a speed-up curve: a plot against the ideal, and tables of text.
import { byId, element, factElements, legendElements } from "./dom.js";
import { counted, roundStep, shareText } from "./wording.js";

const PLOT = { width: 860, height: 380, left: 56, right: 820, top: 24, bottom: 330 };

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} content
 */
function shape(tag, attributes, ...content) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...content);
  return made;
}

/** @param {number} factor */
function factorText(factor) {
  return `${factor.toFixed(2)}×`;
}

/**
 * @param {SpeedUpData["points"]} points
 * @param {(threads: number) => number} idealAt
 */
function speedUpPlot(points, idealAt) {
  const [fewest, most] = [points[0].threads, points[points.length - 1].threads];
  // The scale ignores intervals, one of which may be huge after few runs. They stop at its edge.
  const highest = 1.05 * Math.max(idealAt(most), ...points.map(point => point.speedUp));
  const step = roundStep(highest / 6);
  const ceiling = step * Math.ceil(highest / step);
  const xOf = (/** @type {number} */ threads) => PLOT.left + 30 +
    (PLOT.right - PLOT.left - 60) * (most > fewest ? (threads - fewest) / (most - fewest) : 0.5);
  const yOf = (/** @type {number} */ factor) =>
    PLOT.bottom - (PLOT.bottom - PLOT.top) * Math.max(0, Math.min(1, factor / ceiling));
  const label = (/** @type {number} */ x, /** @type {number} */ y, /** @type {string} */ text,
    more = {}) => shape("text", { x, y, "text-anchor": "middle", ...more }, text);

  const plot = shape("svg", { class: "plot", viewBox: `0 0 ${PLOT.width} ${PLOT.height}` });
  for (let line = 0; line * step <= ceiling + step / 2; line++) {
    const y = yOf(line * step);
    const text = `${Number((line * step).toFixed(2))}×`;
    plot.append(shape("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y, y2: y }),
      label(PLOT.left - 10, y + 4, text, { "text-anchor": "end" }));
  }
  const marks = points.map(({ threads, speedUp, low, high }) => ({
    x: xOf(threads),
    y: yOf(speedUp),
    bottom: yOf(low === null ? 0 : low),
    top: yOf(high === null ? ceiling : high),
  }));
  const band = [...marks.map(m => [m.x, m.top]), ...marks.map(m => [m.x, m.bottom]).reverse()];
  plot.append(
    shape("polygon", { class: "interval", points: band.join(" ") }),
    shape("line", {
      class: "ideal",
      x1: xOf(fewest), y1: yOf(idealAt(fewest)), x2: xOf(most), y2: yOf(idealAt(most)),
    }),
    shape("polyline", { class: "curve", points: marks.map(m => [m.x, m.y]).join(" ") }),
    label((PLOT.left + PLOT.right) / 2, PLOT.bottom + 42, "Threads"));
  marks.forEach(({ x, y, top, bottom }, index) => plot.append(
    shape("line", { class: "whisker", x1: x, x2: x, y1: top, y2: bottom }),
    shape("circle", { cx: x, cy: y, r: 5.5 }),
    label(x, y - 12, factorText(points[index].speedUp), { class: "value" }),
    label(x, PLOT.bottom + 20, String(points[index].threads))));
  return plot;
}

/** @param {SpeedUpData["tables"][0]} table */
function plainTable({ headings, rows }) {
  const classes = headings.map((_, column) =>
    rows.every(row => /^[-+−]?(\d|$)/.test(row[column] || "")) ? "number" : "");
  const line = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ cells) =>
    element("tr", "", ...cells.map((text, column) => element(tag, classes[column], text)));
  return element("table", "plain", element("thead", "", line("th", headings)),
    element("tbody", "", ...rows.map(row => line("td", row))));
}

/** @param {SpeedUpData} data */
export function showSpeedUp({ points, tables }) {
  /** @type {(title: string, body: Node, ...more: Node[]) => void} */
  const card = (title, body, ...more) => byId("main").append(
    element("section", "card", element("div", "bar", element("h2", "", title), ...more), body));
  const [first, last] = [points[0], points[points.length - 1]];
  const idealAt = (/** @type {number} */ threads) => first.speedUp * threads / first.threads;
  const where = `on ${counted(last.threads, "thread")}`;
  byId("facts").replaceChildren(...factElements([
    [`Speed-up ${where}`, factorText(last.speedUp)],
    [`Efficiency ${where}`, shareText(last.speedUp, idealAt(last.threads))],
  ]));
  card("Speed-up", speedUpPlot(points, idealAt), element("span", "legend", ...legendElements(
    [["var(--running)", "Measured, with its interval"], ["var(--faint)", "Ideal"]])));
  for (const table of tables) card(table.title, plainTable(table));
}
