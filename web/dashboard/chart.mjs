// A chart over time, as SVG. Pointing at it puts that moment's values in its legend.
import { byId, html, nothing, show, svg } from './dom.mjs';
import { clock } from './format.mjs';

/** @import {Stretch, Timeline} from './types.js' */
/** @typedef {{name: string, tone: string, of: (step: Stretch) => number | undefined}} Series */
/** @typedef {{y: (value: number) => number, ticks: number[]}} Scale */

const MARGIN = { top: 18, right: 8, bottom: 22, left: 56 };
const TICK_SPACINGS_S = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];

/** Where the pointer is on each chart, so that a refresh keeps it. @type {Map<string, number>} */
const pointers = new Map();

/**
 * @param {number[]} values
 * @param {number} bottom
 * @returns {Scale}
 */
function linearScale(values, bottom) {
  const most = Math.max(1, ...values);
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const spacing = power * ([1, 2, 5].find((factor) => factor * power * 4 >= most) ?? 10);
  const ticks = Array.from({ length: Math.ceil(most / spacing) + 1 }, (_, index) => index * spacing);
  return { ticks, y: (value) => bottom - (value / ticks[ticks.length - 1]) * (bottom - MARGIN.top) };
}

/**
 * Zero lies on the lowest line.
 * @param {number[]} values
 * @param {number} bottom
 * @returns {Scale}
 */
function logScale(values, bottom) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const low = Math.floor(Math.min(2, ...powers));
  const high = Math.ceil(Math.max(3, ...powers));
  const ticks = Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index));
  return {
    ticks,
    y: (value) => bottom - (Math.max(0, Math.log10(value) - low) / (high - low)) * (bottom - MARGIN.top),
  };
}

/**
 * Round local times between the two.
 * @param {number} fromMs
 * @param {number} toMs
 * @param {number} most
 */
function timeTicks(fromMs, toMs, most) {
  const spacingMs = 1000 * (TICK_SPACINGS_S.find((seconds) => seconds * 1000 * most >= toMs - fromMs) ?? 86_400);
  const offsetMs = new Date(toMs).getTimezoneOffset() * 60_000;
  const firstMs = Math.ceil((fromMs - offsetMs) / spacingMs) * spacingMs + offsetMs;
  return Array.from({ length: Math.floor((toMs - firstMs) / spacingMs) + 1 }, (_, index) => {
    const atMs = firstMs + index * spacingMs;
    return { atMs, label: clock(atMs, spacingMs < 60_000) };
  });
}

/**
 * A path with gaps where there is no value. A lone point becomes a dot, by its round ends.
 * @param {number[]} xs
 * @param {(number | undefined)[]} ys
 */
function trace(xs, ys) {
  return ys
    .map((y, index) =>
      y === undefined ? '' : `${ys[index - 1] === undefined ? 'M' : 'L'}${xs[index].toFixed(1)} ${y.toFixed(1)}h0`,
    )
    .join('');
}

/**
 * @param {Series[]} series
 * @param {(value: number) => string} format
 * @param {Stretch | undefined} step
 */
function legendOf(series, format, step) {
  const items = series.map(({ name, tone, of }) => {
    const value = step && of(step);
    return html('span', {}, html('i', { class: tone }), name, value !== undefined && html('b', {}, format(value)));
  });
  return step ? [...items, html('span', {}, clock(step.atMs, true))] : items;
}

/**
 * @param {string} id
 * @param {Timeline} timeline
 * @param {{series: Series[], format: (value: number) => string, height: number, style: 'stacked' | 'areas' | 'log'}} options
 */
export function showChart(id, timeline, { series, format, height, style }) {
  // A step that has only begun says little about a rate.
  const steps = timeline.steps.filter((step) => step.lengthMs >= 2000);
  if (steps.length === 0) return show(id, nothing('Collecting the first figures…'));
  const [right, bottom] = [byId(id).clientWidth - MARGIN.right, height - MARGIN.bottom];
  const fromMs = steps[0].atMs;
  const toMs = Math.max(steps[steps.length - 1].atMs, fromMs + 15 * timeline.stepMs);
  const x = (/** @type {number} */ atMs) =>
    Math.min(right, MARGIN.left + ((atMs - fromMs) / (toMs - fromMs)) * (right - MARGIN.left));
  const xs = steps.map((step) => x(step.atMs));
  const rows = series.map(({ of }, index) =>
    steps.map((step) =>
      style === 'stacked'
        ? series.slice(0, index + 1).reduce((sum, lower) => sum + (lower.of(step) ?? 0), 0)
        : of(step),
    ),
  );
  const { y, ticks } = (style === 'log' ? logScale : linearScale)(
    rows.flat().map((value) => value ?? 0),
    bottom,
  );

  const cursor = svg('path', { class: 'cursor' });
  const legend = html('p', { class: 'legend' });
  const point = () => {
    const at = pointers.get(id);
    const distances = at === undefined ? [] : xs.map((each) => Math.abs(each - at));
    const nearest = distances.indexOf(Math.min(...distances));
    cursor.setAttribute('d', nearest < 0 ? '' : `M${xs[nearest]} ${MARGIN.top}V${bottom}`);
    legend.replaceChildren(...legendOf(series, format, steps[nearest]));
  };
  byId(id).onpointermove = (event) => {
    pointers.set(id, event.clientX - byId(id).getBoundingClientRect().left);
    point();
  };
  byId(id).onpointerleave = () => {
    pointers.delete(id);
    point();
  };
  point();

  const curves = series.map(({ tone }, index) => {
    const d = trace(
      xs,
      rows[index].map((value) => (value === undefined ? value : y(value))),
    );
    const area = style !== 'log' && svg('path', { class: 'area', d: `${d}V${bottom}H${xs[0]}Z` });
    return svg('g', { class: tone }, area, style !== 'stacked' && svg('path', { class: 'line', d }));
  });
  const picture = svg(
    'svg',
    {
      class: `chart ${style}`,
      height,
      role: 'img',
      'aria-label': `${series.map(({ name }) => name).join(', ')}, over time`,
    },
    ...ticks.flatMap((tick) => [
      svg('path', { class: 'rule', d: `M${MARGIN.left} ${y(tick)}H${right}` }),
      svg(
        'text',
        { x: MARGIN.left - 7, y: y(tick) + 4, 'text-anchor': 'end' },
        style === 'log' && tick === ticks[0] ? `≤${format(tick)}` : format(tick),
      ),
    ]),
    ...timeTicks(fromMs, toMs, right / 90).map(({ atMs, label }) =>
      svg('text', { x: x(atMs), y: height - 5, 'text-anchor': 'middle' }, label),
    ),
    ...(style === 'stacked' ? curves.reverse() : curves),
    ...timeline.changes.flatMap(({ atMs }, index) => [
      svg('path', { class: 'change', d: `M${x(atMs)} ${MARGIN.top - 4}V${bottom}` }),
      index === timeline.changes.length - 1 &&
        svg('text', { x: Math.min(x(atMs), right - 36), y: 10, 'text-anchor': 'middle' }, 'policy changed'),
    ]),
    cursor,
  );
  show(id, picture, legend);
}
