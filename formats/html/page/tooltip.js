// The one box of details that follows the pointer.
import { byId } from "./dom.js";

/**
 * @param {MouseEvent} event
 * @param {Node[]} content
 */
export function showTooltip(event, content) {
  const gap = 14;
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const right = document.documentElement.clientWidth - gap;
  const fitsBelow = event.clientY + gap + height < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + gap, right - width))}px`;
  tooltip.style.top = `${Math.max(0, event.clientY + (fitsBelow ? gap : -gap - height))}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
