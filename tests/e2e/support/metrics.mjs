// What a gateway's admin listener says of its traffic.
import assert from 'node:assert/strict';
import { request } from './client.mjs';

/** Gets /metrics with no token. `of` gives one series, and `by` those with that first label, by outcome. */
export async function scrape(gateway) {
  const { status, body: text } = await request({ port: gateway.adminPort, path: '/metrics' });
  assert.equal(status, 200);
  const series = [...text.matchAll(/^headgate_(.*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]);
  function by(family, label) {
    const start = `${family}{${label},outcome="`;
    const found = series.filter(([name]) => name.startsWith(start));
    return Object.fromEntries(found.map(([name, value]) => [name.slice(start.length, -2), value]));
  }
  return { text, by, of: (name) => new Map(series).get(name) };
}

export async function stats(gateway, query = '') {
  const { status, json } = await gateway.api('GET', `/api/stats?range=5m${query}`);
  assert.equal(status, 200);
  return json;
}
