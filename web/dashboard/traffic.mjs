// The panels about all traffic: its shares, its response time, and the upstream's errors.
import { showChart } from './chart.mjs';
import { bar, figure, html, nothing, show, table } from './dom.mjs';
import { clock, count, duration, percent, rate, span } from './format.mjs';

/** @import {Flows, Stats, Stretch, Timeline} from './types.js' */

const TIMINGS = /** @type {const} */ ([
  ['held', 'Held', 'shed'],
  ['upstream', 'Upstream', 'accent'],
  ['own', 'Our own', 'good'],
]);

/** @param {Flows} flows */
const requestsOf = (flows) => flows.allowed + flows.limited + flows.shed + flows.denied + flows.unauthorized;

/** @param {Flows} flows */
const refusalsOf = (flows) => flows.limited + flows.shed;

/** @param {(step: Stretch) => number} counted */
const eachSecond = (counted) => (/** @type {Stretch} */ step) => (1000 * counted(step)) / Math.max(1, step.lengthMs);

/** @param {Timeline} timeline */
function showSummary({ whole }) {
  const calls = whole.upstreamOk + whole.upstreamErrors;
  show(
    'summary',
    figure(
      'Requests',
      `${rate(eachSecond(requestsOf)(whole))}/s`,
      `${count(requestsOf(whole))} in the last ${span(whole.lengthMs / 1000)}`,
    ),
    figure(
      'Refused',
      percent(refusalsOf(whole), requestsOf(whole)),
      `${count(whole.limited)} limited, ${count(whole.shed)} shed`,
    ),
    figure(
      'Upstream errors',
      percent(whole.upstreamErrors, calls),
      `${count(whole.upstreamErrors)} of ${count(calls)} calls`,
    ),
    figure('Our own time', duration(whole.own?.p50Us), `median; 99% within ${duration(whole.own?.p99Us)}`),
  );
}

/** @param {Stats} stats */
function showShares({ routes, limits }) {
  const routeRows = routes.map((route) => {
    const all = requestsOf(route);
    const shares = bar(
      ['allowed', route.allowed],
      ['limited', route.limited],
      ['shed', route.shed],
      ['other', route.denied + route.unauthorized],
    );
    return [route.name, shares, count(all), percent(route.limited, all), percent(route.shed, all)];
  });
  const limitRows = limits.map(({ name, allowed, refused, wouldRefuse, shadow }) => {
    const all = allowed + refused + wouldRefuse;
    return [
      html(
        'span',
        {},
        name,
        shadow && html('span', { class: 'tag', title: 'It only counts what it would refuse' }, 'shadow'),
      ),
      bar(['allowed', allowed], ['limited', refused], ['shadow', wouldRefuse]),
      count(all),
      percent(refused + wouldRefuse, all),
    ];
  });
  show(
    'routes',
    routes.length > 0 ? table(['Route', '', 'Requests', 'Limited', 'Shed'], routeRows) : nothing('No requests yet.'),
  );
  show(
    'limits',
    limits.length > 0 ? table(['Limit', '', 'Checks', 'Refused'], limitRows) : nothing('No limit has been asked yet.'),
  );
}

/** @param {Timeline} timeline */
function showChange({ changes, whole }) {
  const change = changes.at(-1);
  const row = (/** @type {string} */ name, /** @type {Stretch | null} */ stretch) => [
    name,
    ...TIMINGS.map(([timing]) => duration(stretch?.[timing]?.p99Us)),
    stretch ? percent(refusalsOf(stretch), requestsOf(stretch)) : '–',
  ];
  const headings = [
    change ? `Policy changed at ${clock(change.atMs)}` : 'No change of policy',
    ...TIMINGS.map(([, name]) => name),
    'Refused',
  ];
  show(
    'change',
    table(
      headings,
      change ? [row('Before', change.before), row('After', change.after)] : [row('The whole range', whole)],
    ),
  );
}

/** @param {number | null} correlation */
function readingOf(correlation) {
  if (correlation === null) return 'It takes both refusals and errors to compare them.';
  if (correlation >= 0.5)
    return 'They rise together: the limits act when the upstream suffers, or its errors set off retries.';
  if (correlation <= -0.5) return 'Errors come when little is refused: the limits may be too loose for the upstream.';
  return 'They hardly move together: what is refused has little to do with the upstream’s errors.';
}

/** @param {Stats} stats */
export function showTraffic(stats) {
  const { timeline } = stats;
  showSummary(timeline);
  showShares(stats);
  showChart('traffic', timeline, {
    style: 'stacked',
    height: 250,
    format: rate,
    series: [
      { name: 'Allowed', tone: 'allowed', of: eachSecond((step) => step.allowed) },
      { name: 'Limited', tone: 'limited', of: eachSecond((step) => step.limited) },
      { name: 'Shed', tone: 'shed', of: eachSecond((step) => step.shed) },
      { name: 'Denied or unauthorized', tone: 'other', of: eachSecond((step) => step.denied + step.unauthorized) },
    ],
  });
  showChart('timing', timeline, {
    style: 'log',
    height: 180,
    format: duration,
    series: TIMINGS.map(([timing, name, tone]) => ({ name, tone, of: (step) => step[timing]?.p99Us })),
  });
  showChange(timeline);
  showChart('errors', timeline, {
    style: 'areas',
    height: 180,
    format: rate,
    series: [
      { name: 'Limited or shed', tone: 'limited', of: eachSecond(refusalsOf) },
      { name: 'Upstream errors', tone: 'shadow', of: eachSecond((step) => step.upstreamErrors) },
    ],
  });
  show(
    'correlation',
    html('dl', {}, figure('Correlation', timeline.correlation?.toFixed(2) ?? '–', readingOf(timeline.correlation))),
  );
}
