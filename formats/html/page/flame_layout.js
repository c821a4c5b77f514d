// Places the frames of a flame graph. Frames are made only once they are wide enough to see, which
// is what keeps a large profile quick, and lets an inverted tree fit in memory at all.

/** @typedef {import("./call_tree.js").CallTree} CallTree */
/** @typedef {import("./call_tree.js").Costs} Costs */

/**
 * @typedef {object} Frame
 * @property {number} fn
 * @property {number[]} totals one for each side: a comparison has two
 * @property {number[]} nodes top down, its one node; inverted, where each of its stacks has got to
 * @property {number[]} leaves inverted, the innermost node of each of those stacks
 * @property {Frame | null} parent
 * @property {Frame[] | null} children widest first, once they are needed
 */

/** @typedef {{frame: Frame, x: number, width: number}} Box */

const NARROWEST = 0.75;

export class FlameLayout {
  /**
   * @param {CallTree} tree
   * @param {Costs[]} sides
   * @param {number} side the one that gives the widths
   * @param {boolean} inverted
   */
  constructor(tree, sides, side, inverted) {
    this.tree = tree;
    this.sides = sides;
    this.side = side;
    this.inverted = inverted;
    /** @type {Frame} */
    this.root = this.frame(0, null, [0], sides.map(costs => costs.total[0]));
  }

  /**
   * @param {number} fn
   * @param {Frame | null} parent
   * @param {number[]} nodes
   * @param {number[]} totals
   * @returns {Frame}
   */
  frame(fn, parent, nodes, totals) {
    return { fn, totals, nodes, leaves: [], parent, children: null };
  }

  /** @param {Frame} parent */
  callees(parent) {
    const { callee, end } = this.tree;
    const frames = [];
    for (let node = parent.nodes[0] + 1; node < end[parent.nodes[0]]; node = end[node]) {
      frames.push(this.frame(callee[node], parent, [node], this.sides.map(s => s.total[node])));
    }
    return frames;
  }

  /** @param {Frame} parent */
  callers(parent) {
    const { caller, callee } = this.tree;
    /** @type {Map<number, Frame>} */
    const frames = new Map();
    const add = (/** @type {number} */ node, /** @type {number} */ leaf) => {
      if (node === 0) return;
      const frame = frames.get(callee[node]) ||
        this.frame(callee[node], parent, [], this.sides.map(() => 0));
      frames.set(callee[node], frame);
      frame.nodes.push(node);
      frame.leaves.push(leaf);
      this.sides.forEach((costs, side) => frame.totals[side] += costs.self[leaf]);
    };
    if (parent === this.root) {
      for (let node = 1; node < caller.length; node++) {
        if (this.sides.some(costs => costs.self[node] > 0)) add(node, node);
      }
    } else {
      parent.nodes.forEach((node, index) => add(caller[node], parent.leaves[index]));
    }
    return [...frames.values()];
  }

  /** @param {Frame} frame */
  childrenOf(frame) {
    if (!frame.children) {
      frame.children = (this.inverted ? this.callers(frame) : this.callees(frame))
        .filter(child => child.totals[this.side] > 0)
        .sort((left, right) => right.totals[this.side] - left.totals[this.side]);
    }
    return frame.children;
  }

  /**
   * The frames from the root along a path of functions, for as long as it has any cost.
   * @param {number[]} path
   */
  follow(path) {
    const frames = [this.root];
    for (const fn of path) {
      const next = this.childrenOf(frames[frames.length - 1]).find(child => child.fn === fn);
      if (!next) break;
      frames.push(next);
    }
    return frames;
  }

  /**
   * @param {Frame[]} zoom these fill the width, one to a row
   * @param {number} width
   * @param {number} mostRows
   */
  rows(zoom, width, mostRows) {
    /** @type {Box[][]} */
    const rows = zoom.map(frame => [{ frame, x: 0, width }]);
    const scale = width / zoom[zoom.length - 1].totals[this.side];
    while (rows.length < mostRows) {
      const row = [];
      for (const box of rows[rows.length - 1]) {
        let x = box.x;
        for (const frame of this.childrenOf(box.frame)) {
          const childWidth = frame.totals[this.side] * scale;
          if (childWidth < NARROWEST) break;
          row.push({ frame, x, width: childWidth });
          x += childWidth;
        }
      }
      if (row.length === 0) break;
      rows.push(row);
    }
    return rows;
  }
}
