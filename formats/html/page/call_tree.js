// The tree of calls, and the costs of its nodes and functions. Nothing here recurses, because a
// profiled stack may be deeper than the browser's.

/**
 * Nodes are in depth-first order: those below a node follow it, up to its `end`.
 * @typedef {object} CallTree
 * @property {Int32Array} caller
 * @property {Int32Array} callee each node's function
 * @property {Int32Array} end
 * @property {Int32Array} placeOf where each node of the data went
 * @property {number} functionCount
 */

/** @typedef {{self: Float64Array, total: Float64Array}} Costs by node, or by function */

/**
 * @param {CallData} data
 * @returns {CallTree}
 */
export function buildTree({ nodes, functions }) {
  const count = nodes.caller.length;
  const size = new Int32Array(count).fill(1);
  for (let node = count - 1; node > 0; node--) size[nodes.caller[node]] += size[node];

  const [caller, callee, end, placeOf, nextFree] = [0, 0, 0, 0, 0].map(() => new Int32Array(count));
  for (let node = 0; node < count; node++) {
    const place = placeOf[node] = nextFree[nodes.caller[node]];
    nextFree[nodes.caller[node]] += size[node];
    nextFree[node] = place + 1;
    caller[place] = placeOf[nodes.caller[node]];
    callee[place] = nodes.callee[node];
    end[place] = place + size[node];
  }
  return { caller, callee, end, placeOf, functionCount: functions.name.length };
}

/**
 * @param {CallTree} tree
 * @param {Events} events
 * @param {(event: number) => number} partOf how much of an event counts, from 0 to 1
 * @returns {Costs & {samples: number}}
 */
export function nodeCosts(tree, events, partOf) {
  const self = new Float64Array(tree.caller.length);
  let samples = 0;
  for (let event = 0; event < events.node.length; event++) {
    const part = partOf(event);
    self[tree.placeOf[events.node[event]]] += part * events.amount[event];
    samples += part * events.samples[event];
  }
  const total = self.slice();
  for (let node = total.length - 1; node > 0; node--) total[tree.caller[node]] += total[node];
  return { self, total, samples };
}

/**
 * Adds up the totals of nodes by group. A node below another of its group adds nothing, so that
 * recursion counts no cost twice.
 * @param {CallTree} tree
 * @param {Costs} costs
 * @param {(node: number) => number} groupOf a function, or -1 to leave the node out
 */
function totalsByGroup(tree, costs, groupOf) {
  const totals = new Float64Array(tree.functionCount);
  const countedUntil = new Int32Array(tree.functionCount);
  for (let node = 1; node < tree.end.length; node++) {
    const group = groupOf(node);
    if (group < 0 || node < countedUntil[group]) continue;
    totals[group] += costs.total[node];
    countedUntil[group] = tree.end[node];
  }
  return totals;
}

/**
 * @param {CallTree} tree
 * @param {Costs} costs
 * @returns {Costs}
 */
export function functionCosts(tree, costs) {
  const self = new Float64Array(tree.functionCount);
  for (let node = 1; node < tree.end.length; node++) self[tree.callee[node]] += costs.self[node];
  return { self, total: totalsByGroup(tree, costs, node => tree.callee[node]) };
}

/**
 * The cost of the calls into and out of one function, by the function at their other end.
 * @param {CallTree} tree
 * @param {Costs} costs
 * @param {number} fn
 */
export function callCosts(tree, costs, fn) {
  const { caller, callee } = tree;
  return {
    callers: totalsByGroup(tree, costs,
      node => callee[node] === fn && caller[node] > 0 ? callee[caller[node]] : -1),
    callees: totalsByGroup(tree, costs, node => callee[caller[node]] === fn ? callee[node] : -1),
  };
}

/**
 * The cost of the stacks that hold any of the marked functions.
 * @param {CallTree} tree
 * @param {Costs} costs
 * @param {boolean[]} marked
 */
export function markedCost(tree, costs, marked) {
  return totalsByGroup(tree, costs, node => marked[tree.callee[node]] ? 0 : -1)[0];
}
