// Building the page. Strings only ever become text nodes or attributes, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | EventListener>} Attributes */

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else element.setAttribute(name, String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * A function among the attributes listens to that event, and a name such as --share sets a style variable.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Replaces an element's content. The focus stays on the control with the same data-key.
 * @param {string} id
 * @param {Child[]} children
 */
export function show(id, ...children) {
  const element = byId(id);
  const focused = element.contains(document.activeElement) && document.activeElement?.getAttribute('data-key');
  element.replaceChildren(...html('div', {}, ...children).childNodes);
  const successor = focused && element.querySelector(`[data-key="${CSS.escape(focused)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/**
 * A row of buttons of which one is chosen.
 * @template {string} T
 * @param {string} id
 * @param {Record<T, string>} labels
 * @param {T} chosen
 * @param {(choice: T) => void} choose
 */
export function showTabs(id, labels, chosen, choose) {
  const choices = /** @type {T[]} */ (Object.keys(labels));
  show(
    id,
    ...choices.map((choice) =>
      html(
        'button',
        { 'data-key': choice, 'aria-pressed': choice === chosen, click: () => choose(choice) },
        labels[choice],
      ),
    ),
  );
}

/**
 * @param {Child[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const head = html('tr', {}, ...headings.map((heading) => html('th', {}, heading)));
  return html('table', {}, head, ...rows.map((cells) => html('tr', {}, ...cells.map((cell) => html('td', {}, cell)))));
}

/** @param {[tone: string, share: number][]} parts */
export function bar(...parts) {
  return html('span', { class: 'bar' }, ...parts.map(([tone, share]) => html('i', { class: tone, '--share': share })));
}

/**
 * A named figure, for a description list.
 * @param {string} name
 * @param {string} value
 * @param {string} detail
 * @param {string} [tone]
 */
export function figure(name, value, detail, tone = '') {
  return html(
    'div',
    { class: 'figure' },
    html('dt', {}, name),
    html('dd', { class: `value ${tone}` }, value),
    html('dd', { class: 'quiet' }, detail),
  );
}

/** @param {string} text */
export const nothing = (text) => html('p', { class: 'nothing' }, text);
