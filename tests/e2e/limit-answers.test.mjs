// What a client is told: the refusal, Retry-After, and the limit fields.
import { parseList } from 'structured-headers';
import { assert, sleep, startLimiter, startProxy, startUpstream, test } from './support/index.mjs';

const LIMIT_FIELDS = /ratelimit|retry-after/;

function items(field) {
  return parseList(field).map(([name, parameters]) => ({ name, ...Object.fromEntries(parameters) }));
}

function assertBetween(value, least, most) {
  assert.ok(Number(value) >= least && Number(value) <= most, `${value} is not from ${least} to ${most}`);
}

test('a refusal is 429 with the wait in its body and in Retry-After', async (t) => {
  const gateway = await startLimiter(t, { api: { rate: '1/h' } });
  await gateway.request();
  const { status, headers, body } = await gateway.request();

  assert.equal(status, 429);
  assert.match(headers['content-type'], /^application\/json/);
  assert.equal(body, `{"message":"Too many requests","retryAfterSec":${headers['retry-after']}}`);
  assertBetween(headers['retry-after'], 3500, 3600);
});

test('admitted or refused, a response says what is left and when it is whole again', async (t) => {
  const gateway = await startProxy(t, await startUpstream(t), { limits: { api: { rate: '1/h', burst: 3 } } });
  const startSeconds = Math.floor(Date.now() / 1000);

  for (const remaining of [2, 1, 0, 0]) {
    const { status, headers } = await gateway.request();
    const refillSeconds = (3 - remaining) * 3600;
    assert.equal(headers['x-ratelimit-limit'], '3');
    assert.equal(headers['x-ratelimit-remaining'], String(remaining));
    assertBetween(headers['x-ratelimit-reset'], startSeconds + refillSeconds, Date.now() / 1000 + refillSeconds + 1);
    assert.equal('retry-after' in headers, status === 429);
  }
});

test('RateLimit and RateLimit-Policy are structured fields', async (t) => {
  const gateway = await startLimiter(t, { 'per-ip': { rate: '2/h', algorithm: 'sliding_log' } });

  for (const remaining of [1, 0, 0]) {
    const { headers } = await gateway.request();
    const [state] = items(headers.ratelimit);
    assert.deepEqual(items(headers['ratelimit-policy']), [{ name: 'per-ip', q: 2, w: 3600 }]);
    assert.deepEqual([state.name, state.r], ['per-ip', remaining]);
    assert.ok(Number.isInteger(state.t));
    assertBetween(state.t, 3500, Number(headers['retry-after'] ?? 3600));
  }
});

test('the fields hold whole numbers for every algorithm, and for awkward rates', async (t) => {
  for (const limit of [
    { rate: '0.5/s' },
    { rate: '10/100ms' },
    { rate: '0/s' },
    { rate: '100/month' },
    { rate: '7/h', algorithm: 'sliding_window' },
    { rate: '3/s', algorithm: 'leaky_bucket', queue: 4 },
    { algorithm: 'concurrency', max: 2 },
  ]) {
    const { headers } = await (await startLimiter(t, { api: limit })).request();
    const [[state], [policy]] = [items(headers.ratelimit), items(headers['ratelimit-policy'])];
    for (const value of [state.r, state.t ?? 0, policy.q, (policy.w ?? 1) - 1]) {
      assert.ok(Number.isInteger(value) && value >= 0, JSON.stringify([limit, state, policy]));
    }
  }
});

test('the fields describe the least remaining, then the longest wait; a tie goes to the first', async (t) => {
  const gateway = await startLimiter(t, {
    roomy: { rate: '9/h' },
    first: { rate: '10/h', burst: 2 },
    longest: { rate: '1/h', burst: 2 },
  });
  const described = async () => items((await gateway.request()).headers.ratelimit)[0].name;
  assert.deepEqual([await described(), await described(), await described()], ['first', 'first', 'longest']);
});

test("the upstream's own limit fields do not garble the gateway's", async (t) => {
  const theirs = { 'X-RateLimit-Limit': 500, 'X-RateLimit-Remaining': 499, RateLimit: '"origin";r=499;t=1' };
  const upstream = await startUpstream(t, (_, response) => response.writeHead(200, theirs).end());
  const { headers } = await (await startProxy(t, upstream, { limits: { api: { rate: '5/h' } } })).request();

  assert.deepEqual([headers['x-ratelimit-limit'], headers['x-ratelimit-remaining']], ['5', '4']);
  assert.ok(items(headers.ratelimit).some(({ name, r }) => name === 'api' && r === 4));
});

for (const algorithm of ['token_bucket', 'fixed_window', 'sliding_log', 'sliding_window']) {
  test(`${algorithm}: a client that waits for Retry-After is admitted`, async (t) => {
    const gateway = await startLimiter(t, { api: { rate: '2/700ms', algorithm } });
    let response;
    do response = await gateway.request();
    while (response.status === 200);

    assertBetween(response.headers['retry-after'], 1, 2);
    await sleep(response.headers['retry-after'] * 1000);
    assert.equal(await gateway.statusOf('/'), 200);
  });
}

test('a limit may refuse with its own status', async (t) => {
  const gateway = await startLimiter(t, { system: { rate: '1/h', status: 503 } });
  await gateway.request();
  const { status, headers } = await gateway.request();
  assert.deepEqual([status, 'retry-after' in headers], [503, true]);
});

test('a route with no limit sets no limit field', async (t) => {
  const gateway = await startProxy(t, await startUpstream(t));
  assert.doesNotMatch(Object.keys((await gateway.request()).headers).join(), LIMIT_FIELDS);
});

test('a shadow limit is logged as if enforced, but never refuses, delays or sets a field', async (t) => {
  const gateway = await startLimiter(t, { trial: { rate: '1/h', algorithm: 'leaky_bucket', queue: 1, shadow: true } });
  for (let sent = 0; sent < 3; sent++) {
    const { status, headers } = await gateway.request();
    assert.equal(status, 200);
    assert.doesNotMatch(Object.keys(headers).join(), LIMIT_FIELDS);
  }
  assert.match((await gateway.logLines(3))[2], /"trial"/);
});
