// The colours of flame-graph frames: by module, or by change.
import { darkScheme } from "./dom.js";

// The first, for the most prominent module, is warm. The last is shared by all that are left.
const MODULE_HUES = [52, 240, 160, 305, 100, 195];

/**
 * In a colour space where hues of one lightness look equally light, so text reads on all of them.
 * @param {number} hue
 * @param {number} strength 0 is grey, and 1 the usual
 * @param {number} shade added to the lightness
 */
function frameColour(hue, strength, shade = 0) {
  const [lightness, chroma] = darkScheme.matches ? [0.37 + 0.155 * strength, 0.125]
    : [0.92 - 0.085 * strength, 0.115];
  return `oklch(${lightness + shade} ${chroma * strength} ${hue})`;
}

export function neutralColour() {
  return darkScheme.matches ? "#353a44" : "#e4e4e4";
}

export function matchColour() {
  return frameColour(335, 1.5);
}

/**
 * @param {number} rank a module's place, by prominence
 * @param {string} name a function's, which varies the colour so that neighbours differ
 */
export function moduleColour(rank, name = "") {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 16777619);
  const [turn, shade] = [24, 16].map(shift => name ? (hash >>> shift & 255) / 255 - 0.5 : 0);
  const hue = MODULE_HUES[Math.min(rank, MODULE_HUES.length - 1)];
  return frameColour(hue + turn * (rank === 0 ? 34 : 20), rank === 0 ? 1 : 0.65, shade * 0.05);
}

/**
 * @param {string[]} modules by prominence
 * @returns {[string, string][]}
 */
export function moduleLegend(modules) {
  const last = MODULE_HUES.length - 1;
  const labels = modules.length > last + 1 ? [...modules.slice(0, last), "others"] : modules;
  return labels.map((label, rank) => [moduleColour(rank), label]);
}

/**
 * @param {number} before
 * @param {number} after
 */
export function changeColour(before, after) {
  if (before === after) return neutralColour();
  const change = (after - before) / Math.max(before, after);
  return frameColour(change > 0 ? 25 : 250, 1.35 * Math.sqrt(Math.abs(change)));
}
