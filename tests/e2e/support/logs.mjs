// Access logs for `replay` and `tune`, and ways to run them.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { runHeadgate } from './gateway.mjs';
import { root } from './programs.mjs';

export const NOON_MS = Date.UTC(2027, 0, 2, 12);

/** The path of a file that lives beside the checkout. Without it, the test is marked as skipped. */
export function outsideData(t, name) {
  const path = join(root, '../shared/data', name);
  if (existsSync(path)) return path;
  t.skip(`there is no ${path}`);
}

/** A line of headgate's own log, `ms` after noon. */
export function jsonLine(ms, members = {}) {
  const time = new Date(NOON_MS + ms).toISOString();
  return JSON.stringify({ time, ip: '192.0.2.1', method: 'GET', path: '/', status: 200, ...members });
}

export function combinedLine(unixMs, client, { path = '/', more = '' } = {}) {
  const [, day, month, year, clock] = new Date(unixMs).toUTCString().split(' ');
  return `${client} - - [${day}/${month}/${year}:${clock} +0000] "GET ${path} HTTP/1.1" 200 5 "-" "curl"${more}`;
}

export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** A policy whose one route has all these limits. */
export function policyOf(limits, settings = {}, route = {}) {
  const routes = [{ name: 'api', match: '/*', limits: Object.keys(limits), respond: { status: 200 }, ...route }];
  return { limits, routes, ...settings };
}

/** A policy like that, whose route asks for a token. */
export function policyWithAuth(limits) {
  return policyOf(limits, { auth: { jwt: { secret: 'x'.repeat(32) } } }, { auth: 'jwt' });
}

/** Runs a command that must succeed on the lines, which it gets on standard input. */
export async function runOnLog(t, command, policy, lines, flags = [], files = {}) {
  const input = lines.join('\n');
  const result = await runHeadgate(t, [command, 'policy.yaml', ...flags], { policy, input, files });
  assert.equal(result.status, 0, result.stderr);
  return result.stdout;
}

export async function replayJson(t, policy, lines, flags = [], files = {}) {
  return JSON.parse(await runOnLog(t, 'replay', policy, lines, ['--json', ...flags], files));
}

export async function replayDecisions(t, policy, lines, flags = [], files = {}) {
  const output = await runOnLog(t, 'replay', policy, lines, ['--decisions', ...flags], files);
  return output
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}
