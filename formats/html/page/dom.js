// Builds the page's elements. Strings only ever become text, never markup.

/** @typedef {Node | string} Content */
/** @typedef {[string, Content]} Fact a label and its value */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Content[]} content
 */
export function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

/** @param {Fact[]} facts */
export function factElements(facts) {
  return facts.map(([label, value]) =>
    element("div", "", element("dt", "", label), element("dd", "", value)));
}

/** @param {[string, string][]} entries a colour and its meaning */
export function legendElements(entries) {
  return entries.map(([colour, label]) => {
    const swatch = element("span", "swatch");
    swatch.style.background = colour;
    return element("span", "", swatch, label);
  });
}

/**
 * Fills a group with buttons of which one is pressed.
 * @param {HTMLElement} group
 * @param {string[]} labels
 * @param {number} first
 * @param {(index: number) => void} onChoice
 */
export function offerChoice(group, labels, first, onChoice) {
  const buttons = labels.map(label => element("button", "", label));
  const press = (/** @type {number} */ chosen) => buttons.forEach(
    (button, index) => button.setAttribute("aria-pressed", String(index === chosen)));
  buttons.forEach((button, index) => button.addEventListener("click", () => {
    press(index);
    onChoice(index);
  }));
  press(first);
  group.replaceChildren(...buttons);
  group.hidden = labels.length < 2;
}

/**
 * Clears a canvas and gives it one pixel for each of the screen's. Drawing is in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} name a colour of page.css */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Calls `redraw` when a canvas as wide as `target` has gone out of date.
 * @param {HTMLElement} target
 * @param {() => void} redraw
 */
export function whenLookChanges(target, redraw) {
  let width = target.clientWidth;
  new ResizeObserver(() => {
    if (width === target.clientWidth) return;
    width = target.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(target);
  darkScheme.addEventListener("change", redraw);
}
