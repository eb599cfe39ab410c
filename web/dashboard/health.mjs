// The state of upstreams, the store, tables, the log and certificates.
import { byId, figure, show } from './dom.mjs';
import { count, percent, span } from './format.mjs';

/** @import {Health, Stats} from './types.js' */

const STATES = [
  ['Normal', 'good'],
  ['Strained', 'warn'],
  ['Severe', 'bad'],
];
const CERTIFICATE_WARNING_S = 14 * 86_400;

/**
 * The sum of a family's samples that have those labels.
 * @param {Health} health
 * @param {string} family
 * @param {{upstream?: string, limit?: string, state?: string}} [labels]
 */
function total(health, family, labels = {}) {
  const names = /** @type {(keyof typeof labels)[]} */ (Object.keys(labels));
  const samples = (health[family] ?? []).filter((sample) => names.every((name) => sample[name] === labels[name]));
  return samples.reduce((sum, { value }) => sum + value, 0);
}

/** @param {Health} health */
function upstreams(health) {
  return (health.overload_state ?? []).map(({ upstream, value }) => {
    const of = (/** @type {string} */ family) => total(health, family, { upstream });
    const up = total(health, 'upstream_servers', { upstream, state: 'up' });
    const [state, tone] = up === 0 ? ['Down', 'bad'] : STATES[value];
    const slots = of('upstream_concurrency_limit');
    const load = slots > 0 ? `; ${of('upstream_in_flight')} of ${slots} slots, ${of('upstream_waiting')} waiting` : '';
    return figure(
      `Upstream ${upstream}`,
      of('overload_pinned') ? `${state} (pinned)` : state,
      `${up} of ${of('upstream_servers')} up${load}`,
      tone,
    );
  });
}

/** @param {Health} health */
function store(health) {
  if (!health.store_up) return figure('Store', 'Memory', 'this instance counts alone', 'good');
  const detail = `${count(total(health, 'store_fallbacks_total'))} checks decided without it`;
  return total(health, 'store_up')
    ? figure('Store', 'Redis', detail, 'good')
    : figure('Store', 'Redis is away', detail, 'bad');
}

/** @param {Health} health */
function tables(health) {
  const fills = (health.table_bytes ?? []).map(
    ({ value }, index) => value / (health.table_max_bytes?.[index].value ?? 1),
  );
  const displaced = total(health, 'table_displaced_total');
  const fullest = Math.max(0, ...fills);
  const detail = `${count(total(health, 'table_keys'))} keys, ${count(displaced)} displaced`;
  return figure('Fullest table', percent(fullest, 1), detail, displaced > 0 || fullest > 0.9 ? 'warn' : 'good');
}

/** @param {Stats} stats */
function certificates({ health, instance }) {
  return (health.certificate_expiry_timestamp_seconds ?? []).map(({ file = '', value }) => {
    const leftS = value - instance.nowMs / 1000;
    const tone = leftS < 0 ? 'bad' : leftS < CERTIFICATE_WARNING_S ? 'warn' : 'good';
    return figure('Certificate', leftS < 0 ? 'Expired' : `${span(leftS)} left`, file, tone);
  });
}

/** @param {Stats} stats */
export function showHealth(stats) {
  const { health } = stats;
  const dropped = total(health, 'log_dropped_lines_total');
  const log = figure(
    'Access log',
    dropped > 0 ? 'Lines lost' : 'No losses',
    `${count(dropped)} lines dropped`,
    dropped > 0 ? 'warn' : 'good',
  );
  show('health', ...upstreams(health), store(health), tables(health), log, ...certificates(stats));

  const instances = total(health, 'store_instances');
  byId('fleet').hidden = instances < 2;
  show(
    'fleet',
    `This is one of ${instances} instances. Its figures leave out the others’ traffic; overrides and bans reach them all.`,
  );
}
