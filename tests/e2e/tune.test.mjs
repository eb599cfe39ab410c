// What `tune` proposes, and its evidence.
import { readFileSync } from 'node:fs';
import { assert, runHeadgate, test } from './support/index.mjs';
import {
  combinedLine,
  jsonLine,
  outsideData,
  policyOf,
  policyWithAuth,
  replayJson,
  runOnLog,
  times,
} from './support/logs.mjs';

async function tune(t, policy, lines, flags = [], files = {}) {
  return JSON.parse(await runOnLog(t, 'tune', policy, lines, ['--json', ...flags], files));
}

const inOrder = (lines) => lines.sort();
const pasted = (yaml, name) => `${yaml}routes: [{match: /*, limits: [${name}], respond: {status: 200}}]\n`;

/** Each visitor loads a page twice, in `size` requests 10 ms apart that take 200 ms each. */
function visits(count, sizeOf) {
  const visit = (i, startMs) =>
    times(sizeOf(i), (n) => jsonLine(startMs + 10 * n, { ip: `10.0.${i >> 8}.${i & 255}`, duration_ms: 200 }));
  return inOrder(times(count, (i) => [...visit(i, i * 5000), ...visit(i, i * 5000 + 130_000)]).flat());
}

test("it sets planted abusers apart from the NASA log's clients", async (t) => {
  const path = outsideData(t, 'logs/nasa-common-1995.log');
  if (!path) return;
  const startMs = Date.UTC(1995, 6, 1, 4);
  const abuser = (name, minute, count, gapMs) =>
    times(count, (i) => combinedLine(startMs + minute * 60_000 + i * gapMs, name)).join('\n');
  const files = {
    nasa: readFileSync(path),
    flood: abuser('flood.example', 20, 600, 50),
    scraper: abuser('scraper.example', 5, 1500, 5000),
    spike: abuser('spike.example', 70, 100, 10),
    latecomer: abuser('latecomer.example', 140, 300, 1000),
  };
  const { limits, yaml } = await tune(t, policyOf({ a: { rate: '100/s' } }), [], Object.keys(files), files);
  const outliers = limits[0].misfits.filter(({ outlier }) => outlier).map(({ key }) => key);
  assert.deepEqual(outliers, ['scraper.example', 'flood.example', 'latecomer.example', 'spike.example']);
  assert.deepEqual([limits[0].ordinary_keys, limits[0].too_loose, limits[0].too_tight], [776, true, false]);
  const report = await replayJson(t, pasted(yaml, 'a'), [], Object.keys(files), files);
  assert.deepEqual(report.top.map(({ key }) => key).sort(), outliers.sort());
});

test('for each algorithm the proposal spares the share, and one less would not', async (t) => {
  const lines = visits(200, (i) => (i % 50 === 7 ? 9 : 1 + (i % 6)));
  const algorithms = ['token_bucket', 'fixed_window', 'sliding_log', 'sliding_window'];
  const limits = Object.fromEntries(algorithms.map((algorithm) => [algorithm, { algorithm, rate: '2/min' }]));
  limits.leaky = { algorithm: 'leaky_bucket', rate: '1/s', queue: 2 };
  limits.slots = { algorithm: 'concurrency', max: 2 };
  const result = await tune(t, policyOf(limits), lines);
  for (const { name, proposal, too_tight: tooTight, check } of result.limits) {
    assert.deepEqual([tooTight, check.passed, check.widened], [true, true, false], name);
    const size = ['burst', 'queue', 'max'].find((setting) => setting in proposal);
    const less = size ? { [size]: proposal[size] - 1 } : { rate: proposal.rate.replace(/\d+/, (count) => count - 1) };
    assert.equal((await replayJson(t, pasted(result.yaml, name), lines)).limited, 0, name);
    assert.ok((await replayJson(t, policyOf({ a: { ...proposal, ...less } }), lines)).limited > 0, name);
  }
  const { rate, queue } = result.limits[4].proposal;
  assert.ok(rate.endsWith('/s') && queue / parseInt(rate) <= 2, 'the queue holds nobody longer than before');
  const lenient = await tune(t, policyOf({ a: limits.slots }), lines, ['--share', '95%']);
  assert.deepEqual([lenient.limits[0].proposal.max, lenient.limits[0].as_proposed.ordinary_touched], [6, 4]);
});

test('a proposal that fails on the held-out part is widened, and says so', async (t) => {
  const lines = visits(200, (i) => (i > 190 ? 8 : 4));
  const policy = policyOf({ a: { rate: '1/s' } });
  const [{ check, proposal }] = (await tune(t, policy, lines)).limits;
  assert.deepEqual(
    [check.fitted.burst, check.touched, check.passed, check.widened, proposal.burst],
    [4, 9, false, true, 8],
  );
  assert.match(await runOnLog(t, 'tune', policy, lines), /fitted\s+to\s+the\s+whole\s+log/);
});

test('it names the tenant that does not fit, with what would, plan by plan', async (t) => {
  const steady = (tenant, gapMs, plan) => times(600_000 / gapMs, (i) => jsonLine(i * gapMs, { tenant, plan }));
  const lines = inOrder([
    ...times(12, (i) => steady(`small-${i}`, 10_000)).flat(),
    ...steady('acme', 200),
    ...steady('big', 500, 'pro'),
  ]);
  const policy = policyWithAuth({
    a: { rate: '1/s', burst: 5, key: 'tenant', plans: { pro: { rate: '50/s' }, staff: 'unlimited' } },
  });
  const { limits, yaml } = await tune(t, policy, lines);
  assert.deepEqual(
    limits[0].misfits.map(({ key, would_fit: fit }) => [key, fit.rate, fit.burst]),
    [['acme', '5/s', 1]],
  );
  assert.match(yaml, /rate: 6\/min\n +burst: 1\n[^]*pro:\n +rate: 2\/s\n +burst: 1\n +staff: unlimited/);
});

test('a limit with a refund is fitted to the failures, and the attempt after them', async (t) => {
  const attempts = (i) =>
    times(8, (n) => jsonLine(i * 10_000 + n * 100, { ip: `10.0.0.${i}`, status: n < 2 ? 401 : 200 }));
  const { limits } = await tune(t, policyOf({ a: { rate: '9/min', refund: ['2xx'] } }), times(100, attempts).flat());
  assert.deepEqual([limits[0].proposal.burst, limits[0].as_proposed.limited], [3, 0]);
});

test('it tells clients that back off from those that do not', async (t) => {
  const refusal = (ms, ip) => jsonLine(ms, { ip, status: 429, outcome: 'limited', limit: 'a', retry_after_ms: 5000 });
  const lines = inOrder([
    ...times(10, (i) => refusal(i * 500, '192.0.2.1')),
    ...times(10, (i) => refusal(i * 6000, '192.0.2.2')),
    ...times(10, (i) => refusal(i * 5, '192.0.2.3')),
  ]);
  const [a, b] = (await tune(t, policyOf({ a: { rate: '1/s' }, b: { rate: '1/s' } }), lines)).limits;
  assert.deepEqual(a.backoff, {
    refusals: 30,
    keys_refused: 3,
    keys_not_waiting: 1,
    top: [{ key: '192.0.2.1', refusals: 10, early_retries: 9 }],
  });
  assert.equal(b.backoff, null);
});

test('with too little data it proposes nothing', async (t) => {
  const policy = policyOf({ daily: { rate: '100/day' }, keyed: { rate: '1/s', key: 'header:X-Key' } });
  const { limits, yaml } = await tune(
    t,
    policy,
    visits(100, () => 1),
  );
  assert.deepEqual([limits[0].proposal, limits[1].proposal, yaml], [null, null, null]);
  assert.match(limits[0].reason, /two of its periods/);
  assert.match(await runOnLog(t, 'tune', policy, [jsonLine(0)]), /Too little data: 1 request[^]*no proposal/);
  const { status, stderr } = await runHeadgate(t, ['tune', 'policy.yaml', '--share', 'most'], { policy });
  assert.deepEqual([status, /--share/.test(stderr)], [2, true]);
});
