// Times, counts, shares and names as people read them.

/** @param {number} count */
export function countText(count) {
  return Math.round(count).toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} microseconds */
export function timeText(microseconds) {
  if (microseconds < 0.5) return "0";
  if (microseconds < 999.5) return `${Math.round(microseconds)} µs`;
  if (microseconds < 999950) return `${(microseconds / 1e3).toFixed(1)} ms`;
  return `${(microseconds / 1e6).toFixed(2)} s`;
}

/**
 * @param {number} amount
 * @param {string} unit
 */
export function amountText(amount, unit) {
  if (unit === "share") return `${(100 * amount).toFixed(1)}%`;
  return unit === "microseconds" ? timeText(amount) : countText(amount);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function shareText(part, whole) {
  const text = amountText(whole > 0 ? part / whole : 0, "share");
  return text === "100.0%" && part < whole * (1 - 1e-9) ? "99.9%" : text;
}

/**
 * @param {number} change
 * @param {string} unit
 */
export function changeText(change, unit) {
  const text = amountText(Math.abs(change), unit);
  return /[1-9]/.test(text) ? (change > 0 ? "+" : "−") + text : text;
}

/**
 * The smallest of 1, 2, 5, 10, 20 and so on that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
}

const CLUTTER = /\(anonymous namespace\)::|\[abi:\w+\]/g;
const PARAMETERS = /(?<=[^:\s])(?<!operator)\([^()]*\)( const)?$/;
const TEMPLATE_ARGUMENTS = /(?<=\w)(?<!operator)<[^<>]*>/g;
const OUTER_SCOPE = /^[^:<(]*::/;

/**
 * @param {string} name
 * @param {number} room in characters
 * @param {RegExp[]} cuts the parts to give up, in order, while it does not fit
 */
function shortened(name, room, cuts) {
  for (const cut of cuts) {
    for (let longer = ""; name.length > room && name !== longer;) {
      longer = name;
      name = name.replace(cut, "") || name;
    }
  }
  return name;
}

/**
 * A function's name for a row of a table, where a long one's end would not be seen.
 * @param {string} name
 */
export function rowLabel(name) {
  return shortened(name, 40, [CLUTTER, PARAMETERS, TEMPLATE_ARGUMENTS]);
}

/**
 * @param {string} name
 * @param {number} room in characters
 */
export function frameLabel(name, room) {
  const label = shortened(name, room, [CLUTTER, PARAMETERS, TEMPLATE_ARGUMENTS, OUTER_SCOPE]);
  return label.length > room ? `${label.slice(0, room - 1)}…` : label;
}
