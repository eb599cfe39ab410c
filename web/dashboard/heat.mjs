// The last week's hours by weekday, shaded by the share of requests that found their bucket dry.
import { html, show } from './dom.mjs';
import { clock, count, percent, weekday } from './format.mjs';

/** @import {Stats} from './types.js' */

const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];
const HOURS = Array.from({ length: 24 }, (_, hour) => hour);

/** @param {Stats} stats */
export function showHeat({ heat }) {
  // The hour that is repeated when the clocks go back shares a cell.
  /** @type {Map<string, Stats['heat'][0]>} */
  const cells = new Map();
  for (const { atMs, requests, dry } of heat) {
    const place = `${weekday(atMs)} ${new Date(atMs).getHours()}`;
    const earlier = cells.get(place) ?? { requests: 0, dry: 0 };
    cells.set(place, { atMs, requests: earlier.requests + requests, dry: earlier.dry + dry });
  }
  const ranked = [...cells.values()].sort((a, b) => b.dry / b.requests - a.dry / a.requests);
  const worst = ranked[0]?.dry > 0 ? ranked[0] : undefined;
  const describe = (/** @type {Stats['heat'][0]} */ { atMs, requests, dry }) =>
    `${weekday(atMs)} ${clock(atMs)}, ${percent(dry, requests)} of ${count(requests)} requests`;

  const rows = DAYS.flatMap((day) => [
    html('span', {}, day),
    ...HOURS.map((hour) => {
      const cell = cells.get(`${day} ${hour}`);
      if (!cell) return html('i');
      const depth = worst ? Math.sqrt((cell.dry * worst.requests) / (cell.requests * worst.dry)) : 0;
      return html('i', { class: 'used', title: describe(cell), '--depth': `${100 * depth}%` });
    }),
  ]);
  const scale = HOURS.filter((hour) => hour % 3 === 0).map((hour) => html('small', {}, String(hour).padStart(2, '0')));
  const summary = worst ? `Driest: ${describe(worst)}.` : 'No bucket has run dry.';
  show(
    'heat',
    html('div', { class: 'heat', role: 'img', 'aria-label': summary }, ...rows, html('span'), ...scale),
    html('p', { class: 'legend' }, summary),
  );
}
