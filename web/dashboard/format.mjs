// Numbers and times, for people.

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const brief = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });

/** @param {number} value */
export function count(value) {
  return value >= 100_000 ? compact.format(value) : Math.round(value).toLocaleString('en');
}

/** @param {number} value */
export const rate = (value) => (value < 10 ? brief : compact).format(value);

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  if (whole === 0) return '–';
  const value = (100 * part) / whole;
  if (value > 0 && value < 0.1) return '<0.1%';
  return value > 99 && value < 100 ? '>99%' : `${brief.format(value)}%`;
}

/** @param {number | undefined} us */
export function duration(us) {
  if (us === undefined) return '–';
  if (us === 0) return '0';
  if (us < 995) return `${brief.format(us)} µs`;
  return us < 995_000 ? `${brief.format(us / 1e3)} ms` : `${brief.format(us / 1e6)} s`;
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/**
 * @param {number} atMs
 * @param {boolean} [withSeconds]
 */
export function clock(atMs, withSeconds = false) {
  return new Date(atMs).toLocaleTimeString('en-GB', { timeStyle: withSeconds ? 'medium' : 'short' });
}

/** @param {number} atMs */
export const weekday = (atMs) => new Date(atMs).toLocaleDateString('en', { weekday: 'short' });
