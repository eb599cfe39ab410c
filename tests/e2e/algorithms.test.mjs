// The algorithms that answer at once, and costs. Their arithmetic is tested on a fake clock in
// tests/limit; here periods are so long that the real clock hardly moves.
import { assert, runHeadgate, sleep, startGateway, startLimiter, test, until } from './support/index.mjs';

// Its next window edge is in 2052.
const LONG_PERIOD = '10000day';
const COUNTING = ['token_bucket', 'fixed_window', 'sliding_log', 'sliding_window'];

async function spend(gateway, cost) {
  const { status, headers } = await gateway.request('/', { headers: cost === undefined ? {} : { 'X-Cost': cost } });
  return [status, Number(headers['x-ratelimit-remaining'])];
}

function assertNever({ status, headers, body }) {
  assert.deepEqual([status, headers['retry-after'], JSON.parse(body).retryAfterSec], [429, undefined, null]);
}

for (const algorithm of COUNTING) {
  const cost = { from: 'header:X-Cost', default: 2 };

  test(`${algorithm}: costs are charged, and a refusal spends nothing`, async (t) => {
    const gateway = await startLimiter(t, { api: { rate: `10/${LONG_PERIOD}`, algorithm, cost } });

    assert.deepEqual(await spend(gateway, 0), [200, 10]);
    assert.deepEqual(await spend(gateway, 5), [200, 5]);
    assert.deepEqual(await spend(gateway), [200, 3]);
    assert.deepEqual(await spend(gateway, 4), [429, 3]);
    assertNever(await gateway.request('/', { headers: { 'X-Cost': 11 } }));
    assert.deepEqual(await spend(gateway, 3), [200, 0]);
    assert.deepEqual(await spend(gateway, 1), [429, 0]);
  });
}

test('a rate of zero refuses everything, with no wait to give', async (t) => {
  for (const algorithm of COUNTING) {
    assertNever(await (await startLimiter(t, { closed: { rate: '0/s', algorithm } })).request());
  }
  assertNever(
    await (await startLimiter(t, { closed: { rate: '0/s', algorithm: 'leaky_bucket', queue: 1 } })).request(),
  );
});

test('a fixed cost is charged to every request', async (t) => {
  const gateway = await startLimiter(t, { api: { rate: '10/h', cost: 4 } });
  assert.deepEqual(await gateway.statuses(3), [200, 200, 429]);
});

test('a cost that is not a whole number gets 400 and spends nothing', async (t) => {
  const gateway = await startLimiter(t, { api: { rate: '10/h', cost: { from: 'header:X-Cost', default: 1 } } });
  for (const cost of ['-1', '1.5', 'many', '0x2']) assert.equal((await spend(gateway, cost))[0], 400, cost);
  assert.notEqual((await spend(gateway, '18446744073709551617'))[0], 200);
  assert.deepEqual(await spend(gateway), [200, 9]);
});

test('a request is charged to all of its limits or to none', async (t) => {
  const limits = Object.fromEntries(COUNTING.map((algorithm) => [algorithm, { rate: `3/${LONG_PERIOD}`, algorithm }]));
  const respond = { status: 200 };
  const gateway = await startGateway(t, {
    limits: { ...limits, strict: { rate: '1/h' } },
    routes: [
      { name: 'both', match: '/both', limits: [...COUNTING, 'strict'], respond },
      ...COUNTING.map((name) => ({ name, match: `/${name}`, limits: name, respond })),
    ],
  });

  assert.deepEqual(await gateway.statuses(4, '/both'), [200, 429, 429, 429]);
  for (const name of COUNTING) assert.deepEqual(await gateway.statuses(3, `/${name}`), [200, 200, 429], name);
});

test('a token bucket refills no faster than its rate, and no further than its burst', async (t) => {
  const gateway = await startLimiter(t, { api: { rate: '20/s', burst: 5 } });
  await gateway.request();
  await sleep(500);

  const startMs = performance.now();
  assert.deepEqual(await spend(gateway), [200, 4]);
  let admitted = 1;
  await until(async () => (await gateway.statusOf('/')) === 200 && ++admitted === 15);
  assert.ok(performance.now() - startMs >= (15 - 5) * 50 - 5);
});

for (const [period, timezone, start] of [
  ['day', undefined, { hour: '00', minute: '00' }],
  ['day', 'Asia/Kathmandu', { hour: '00', minute: '00' }],
  ['week', 'America/New_York', { weekday: 'Mon', hour: '00' }],
  ['month', 'Asia/Tokyo', { day: '1', hour: '00' }],
]) {
  test(`a ${period} ends on the calendar of ${timezone ?? 'UTC'}`, async (t) => {
    const gateway = await startLimiter(
      t,
      { quota: { rate: `100/${period}`, timezone } },
      {},
      { env: { TZ: 'Asia/Dubai' } },
    );
    const resetMs = (await gateway.request()).headers['x-ratelimit-reset'] * 1000;
    const parts = new Intl.DateTimeFormat('en-GB', {
      timeZone: timezone ?? 'UTC',
      weekday: 'short',
      day: 'numeric',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    }).formatToParts(resetMs);

    for (const [type, value] of Object.entries(start))
      assert.equal(parts.find((part) => part.type === type).value, value);
    assert.equal(resetMs % 60_000, 0);
    assert.ok(resetMs - Date.now() <= ({ day: 1, week: 7, month: 31 }[period] * 24 + 1) * 3_600_000);
  });
}

test('an unknown time zone stops the start', async (t) => {
  const policy = {
    limits: { quota: { rate: '1/day', timezone: 'Asia/Atlantis' } },
    routes: [{ name: 'api', match: '/*', limits: 'quota', respond: { status: 200 } }],
  };
  const { status, stderr } = await runHeadgate(t, ['run', 'policy.yaml'], { policy });
  assert.equal(status, 2);
  assert.match(stderr, /Asia\/Atlantis/);
});
