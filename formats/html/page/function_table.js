// The sortable table of functions.
import { byId, element } from "./dom.js";
import { counted, rowLabel } from "./wording.js";

/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} className "number" sorts the largest first
 * @property {string} width in CSS
 * @property {(fn: number) => number | string} key
 * @property {(fn: number) => import("./dom.js").Content[]} cell
 */

const PAGE_OF_ROWS = 100;

/**
 * The columns that say which function a row is.
 * @param {Functions} functions
 * @returns {Column[]}
 */
export function identityColumns({ name, source, module }) {
  const fileOf = (/** @type {number} */ fn) => source[fn].slice(source[fn].lastIndexOf("/") + 1);
  /** @type {(heading: string, className: string, width: string, text: typeof fileOf) => Column} */
  const column = (heading, className, width, text) =>
    ({ heading, className, width, key: text, cell: fn => [text(fn)] });
  return [
    { ...column("Function", "name", "", fn => name[fn]), cell: fn => [rowLabel(name[fn])] },
    column("Source", "place", "16%", fileOf),
    column("Module", "place", "14%", fn => module[fn]),
  ];
}

export class FunctionTable {
  /** @param {(fn: number) => void} onSelect */
  constructor(onSelect) {
    this.onSelect = onSelect;
    /** @type {Column[]} */
    this.columns = [];
    /** @type {number[]} */
    this.functions = [];
    this.order = { column: 0, descending: true };
    this.limit = PAGE_OF_ROWS;
    this.selected = -1;
    byId("more").addEventListener("click", () => {
      this.limit *= 4;
      this.render();
    });
  }

  /**
   * @param {Column[]} columns
   * @param {number[]} functions
   */
  show(columns, functions) {
    this.columns = columns;
    this.functions = functions;
    // Names get what the other columns leave, so the table scrolls before they run out of room.
    const figures = columns.filter(({ className }) => className === "number").map(one => one.width);
    byId("functions").style.minWidth = `calc((${figures.join(" + ")} + 16ch) / 0.7)`;
    this.sort();
  }

  /** @param {number} fn */
  mark(fn) {
    this.selected = fn;
    byId("functions").querySelectorAll("tbody tr").forEach(
      (row, index) => row.setAttribute("aria-current", String(this.functions[index] === fn)));
  }

  sort() {
    const { key } = this.columns[this.order.column];
    const sign = this.order.descending ? -1 : 1;
    this.functions = this.functions.map(fn => ({ fn, key: key(fn) }))
      .sort((a, b) => a.key === b.key ? a.fn - b.fn : a.key < b.key ? -sign : sign)
      .map(row => row.fn);
    this.render();
  }

  render() {
    const headings = this.columns.map((column, index) => this.heading(column, index));
    const body = element("tbody", "");
    for (const fn of this.functions.slice(0, this.limit)) body.append(this.row(fn));
    byId("functions").replaceChildren(element("thead", "", element("tr", "", ...headings)), body);
    byId("function-count").textContent = counted(this.functions.length, "function");
    byId("more").hidden = this.functions.length <= this.limit;
    this.mark(this.selected);
  }

  /**
   * @param {Column} column
   * @param {number} index
   */
  heading(column, index) {
    const isNumber = column.className === "number";
    const heading = element("th", isNumber ? "number" : "", element("button", "", column.heading));
    const sorted = this.order.column === index;
    heading.style.width = column.width;
    const direction = this.order.descending ? "descending" : "ascending";
    if (sorted) heading.setAttribute("aria-sort", direction);
    heading.addEventListener("click", () => {
      this.order = { column: index, descending: sorted ? !this.order.descending : isNumber };
      this.sort();
      byId("functions").querySelectorAll("button")[index].focus();
    });
    return heading;
  }

  /** @param {number} fn */
  row(fn) {
    const row = element("tr", "", ...this.columns.map(column => {
      const cell = element("td", column.className, ...column.cell(fn));
      if (column.className !== "number") cell.title = String(column.key(fn));
      return cell;
    }));
    row.tabIndex = 0;
    row.addEventListener("click", () => this.onSelect(fn));
    row.addEventListener("keydown", event => event.key === "Enter" && this.onSelect(fn));
    return row;
  }
}
