// An upstream's slots, the queue for them, and its three states.
import { operatedPolicy, withAdmin } from './support/admin.mjs';
import { bearing, keyEntry } from './support/credentials.mjs';
import {
  assert,
  atOnce,
  connect,
  get,
  openRequest,
  post,
  runHeadgate,
  sleep,
  startGateway,
  startUpstream,
  startWaitingUpstream,
  tally,
  test,
  until,
} from './support/index.mjs';

const QUOTA = { rate: '100/h', algorithm: 'sliding_log', key: 'global' };

/** The path names the priority. Every request is charged to `quota`, which counts arrivals. */
function policyFor(upstream, gate, { limits, ...settings } = {}) {
  const route = {
    upstream: 'api',
    limits: Object.keys({ quota: QUOTA, ...limits }),
    ...(settings.auth && { auth: ['api_key', 'anonymous'] }),
  };
  return {
    upstreams: { api: { servers: upstream.url, ...gate } },
    limits: { quota: { ...QUOTA, cost: { from: 'header:X-Cost', default: 1 } }, ...limits },
    routes: [
      { match: '/spent', limits: 'quota', respond: { status: 200 } },
      { match: '/critical/*', priority: 'critical', ...route },
      { match: '/low/*', priority: 'low', ...route },
      { match: '/*', ...route },
    ],
    ...settings,
  };
}

async function spent(gateway) {
  const { headers } = await gateway.request('/spent', { headers: { 'x-cost': 0 } });
  return 100 - headers['x-ratelimit-remaining'];
}

/** Sends a request, and returns once it has passed its limits; `answer` is its response to come. */
async function enqueue(gateway, path, options) {
  const before = await spent(gateway);
  const answer = gateway.request(path, options);
  await until(async () => (await spent(gateway)) > before);
  return { answer };
}

test('waiting requests go by priority, which a plan moves, and then in order', async (t) => {
  const upstream = await startWaitingUpstream(t);
  const auth = { api_keys: ['pro', 'free'].map((plan) => keyEntry(plan, { id: plan, plan })) };
  const plans = { pro: { priority: 'higher' }, free: { priority: 'lower' } };
  const gateway = await startGateway(t, policyFor(upstream, { max_concurrency: 1, max_wait: '1h' }, { auth, plans }));
  const requests = [
    ['/first'],
    ['/low/1'],
    ['/free', bearing('free')],
    ['/1'],
    ['/critical/1'],
    ['/low/pro', bearing('pro')],
    ['/pro', bearing('pro')],
    ['/2'],
  ];
  const pending = [];
  for (const request of requests) pending.push(await enqueue(gateway, ...request));

  for (let left = requests.length; left > 0; left--) (await upstream.next()).response.end();
  await Promise.all(pending.map(({ answer }) => answer));
  assert.deepEqual(upstream.paths(), ['/first', '/critical/1', '/pro', '/1', '/low/pro', '/2', '/low/1', '/free']);
});

test('a request whose wait is over, or whose client has gone, is never sent and spends nothing', async (t) => {
  const upstream = await startWaitingUpstream(t);
  const gateway = await startGateway(t, policyFor(upstream, { max_concurrency: 1, max_wait: '200ms' }));
  const first = gateway.request('/first');
  const { response } = await upstream.next();
  const shed = await atOnce(40, () => gateway.request('/late'));
  assert.deepEqual(tally(shed.map(({ status }) => status)), { 503: 40 });
  assert.ok(new Set(shed.map(({ headers }) => headers['retry-after'])).size > 1);
  assert.equal(JSON.parse(shed[0].body).retryAfterSec, Number(shed[0].headers['retry-after']));
  assert.ok((await gateway.logEntries(40)).every(({ outcome }) => outcome === 'shed'));

  await gateway.reload(policyFor(upstream, { max_concurrency: 1, max_wait: '1h' }));
  const leaving = (await connect(t, gateway)).send(get('/critical/gone'));
  await until(async () => (await spent(gateway)) === 2);
  leaving.socket.destroy();
  await until(async () => (await spent(gateway)) === 1);
  response.end();
  await first;
  assert.deepEqual(upstream.paths(), ['/first']);
});

test('under lasting overload limits shrink, low requests stop waiting, and then all is as it was', async (t) => {
  const upstream = await startWaitingUpstream(t);
  const limits = { costly: { rate: '40/h', algorithm: 'sliding_log', key: 'global', brownout: '50%' } };
  const gateway = await startGateway(t, policyFor(upstream, { max_concurrency: 1, max_wait: '300ms' }, { limits }));
  async function pass(options) {
    const answer = gateway.request('/', options);
    const { headers, response } = await upstream.next();
    response.end();
    const told = (await answer).headers;
    return [headers['x-overload-state'], told['x-ratelimit-limit'], told['x-ratelimit-remaining']];
  }
  assert.deepEqual(await pass({ headers: { x_overload_state: 'severe', 'x-overload-state': 'severe' } }), [
    'normal',
    '40',
    '39',
  ]);

  const blocking = gateway.request('/');
  const { response } = await upstream.next();
  await atOnce(3, async () => {
    while (!/is now severe: the queue stays long/.test(gateway.stderr)) await gateway.request('/');
  });
  assert.match(gateway.stderr, /upstream api is now strained: a queue stands/);
  assert.equal(await gateway.statusOf('/low/1'), 503);
  const isLow = ({ path }) => path === '/low/1';
  assert.ok((await until(async () => (await gateway.logEntries(1)).find(isLow))).duration_ms < 300);
  response.end();
  await blocking;
  assert.deepEqual(await pass(), ['severe', '20', '17']);

  await gateway.printed(/is now normal/);
  assert.deepEqual(await pass(), ['normal', '40', '36']);
});

test("an upstream's own refusals with Retry-After strain it, and reach the client as they are", async (t) => {
  const upstream = await startUpstream(t, (_, response) => response.writeHead(429, { 'retry-after': 7 }).end());
  const gateway = await startGateway(t, policyFor(upstream, { max_concurrency: 'auto' }));
  while (!/strained: its errors are rising/.test(gateway.stderr)) {
    const answers = await atOnce(5, () => gateway.request('/', { headers: { 'x-cost': 0 } }));
    assert.ok(answers.every(({ status, headers }) => status === 429 && headers['retry-after'] === '7'));
  }
});

test('with auto, long streams and slow uploads leave the slots to others', async (t) => {
  const upstream = await startUpstream(t, ({ path }, response) =>
    path === '/events' ? response.write('data: 1\n\n') : response.end(),
  );
  const gateway = await startGateway(t, policyFor(upstream, { max_concurrency: 'auto', max_wait: '20s' }));
  const headers = { 'x-cost': 0 };
  const streams = await atOnce(300, () => openRequest({ port: gateway.port, path: '/events', headers }));
  const uploads = await atOnce(60, async () =>
    (await connect(t, gateway)).send(post('/', 'Content-Length: 9', 'X-Cost: 0')),
  );
  await sleep(100);

  assert.deepEqual(tally(streams.map(({ statusCode }) => statusCode)), { 200: 300 });
  assert.deepEqual(tally(await gateway.statuses(20)), { 200: 20 });
  for (const stream of [...streams, ...uploads.map(({ socket }) => socket)]) stream.destroy();
});

test('an operator pins a state, which outlasts a reload, and lifts it', async (t) => {
  const upstream = await startUpstream(t);
  const limits = { costly: { rate: '40/h', brownout: '25%' } };
  const gateway = await withAdmin(
    t,
    await startGateway(t, operatedPolicy(policyFor(upstream, { max_concurrency: 4 }, { limits }))),
  );
  const seen = async () => [
    (await gateway.request()).headers['x-ratelimit-limit'],
    upstream.requests.at(-1).headers['x-overload-state'],
  ];

  assert.match(
    (await gateway.cli('overload', 'api', '--pin', 'severe')).stdout,
    /^api: severe \(pinned\); 0 of 4 in flight/,
  );
  await gateway.printed(/upstream api is now severe: pinned by admin at/);
  await gateway.reload();
  assert.deepEqual(await seen(), ['10', 'severe']);
  assert.equal((await gateway.api('PUT', '/api/overload/api', { state: 'bad' })).status, 400);
  assert.equal((await gateway.api('DELETE', '/api/overload/other')).status, 404);

  await gateway.cli('overload', 'api', '--unpin');
  assert.deepEqual(await seen(), ['40', 'normal']);
  assert.equal((await gateway.api('GET', '/api/overload')).json.upstreams[0].pinned, false);
});

test('why and key show tell of a brownout that refuses a client', async (t) => {
  const limits = { costly: { rate: '8/h', brownout: '25%' } };
  const policy = policyFor(await startUpstream(t), { max_concurrency: 4 }, { limits });
  const gateway = await withAdmin(t, await startGateway(t, operatedPolicy(policy)));
  const standing = async () => {
    const { remaining, brownout } = (await gateway.api('GET', '/api/limits/costly/keys/127.0.0.1')).json;
    return [remaining, brownout];
  };

  await gateway.api('PUT', '/api/overload/api', { state: 'strained' });
  assert.deepEqual(await gateway.statuses(3), [200, 200, 429]);
  assert.deepEqual(await standing(), [0, { upstream: 'api', percent: 25, capacity: 2 }]);
  assert.match(
    (await gateway.cli('why', '--ip', '127.0.0.1')).stdout,
    /0 of 2 left; REFUSING.*\n.*8\/h, burst 8\n +brownout: shrunk to 25% while upstream api/,
  );

  await gateway.api('DELETE', '/api/overload/api');
  assert.deepEqual(await standing(), [6, undefined]);
});

test('wrong overload settings are named', async (t) => {
  const policy = {
    upstreams: {
      a: { servers: 'http://127.0.0.1:1', max_concurrency: 0 },
      b: { servers: 'http://127.0.0.1:1', max_wait: '1s' },
    },
    plans: { pro: { priority: 'critical' } },
    limits: { api: { rate: '5/s', brownout: 0.5 } },
    routes: [{ match: '/*', upstream: 'a', priority: 'high' }],
  };
  const { status, stderr } = await runHeadgate(t, ['check', 'policy.yaml'], { policy });
  assert.equal(status, 2);
  for (const named of [/auto or a number/, /add max_concurrency/, /higher/, /1% to 99%/, /critical.*"high"/])
    assert.match(stderr, named);
});
