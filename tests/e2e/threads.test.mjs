// Several workers at once. scripts/test also runs this file under ThreadSanitizer.
import {
  assert,
  atOnce,
  connect,
  get,
  startLimiter,
  startProxy,
  startUpstream,
  startWaitingUpstream,
  tally,
  test,
  until,
} from './support/index.mjs';

const workers = 2;

// Every connection is open before any sends, so the workers meet the same new key together.
async function race(t, gateway, { connections, each, request = () => get() }) {
  const clients = await atOnce(connections, () => connect(t, gateway));
  clients.forEach((client, index) => client.send(request(index).repeat(each)));
  const statuses = [];
  for (const client of clients) {
    for (let read = 0; read < each; read++) statuses.push((await client.readMessage()).status);
  }
  return tally(statuses);
}

for (const algorithm of ['token_bucket', 'fixed_window', 'sliding_log', 'sliding_window']) {
  test(`${algorithm}: workers racing on one key admit exactly the burst`, async (t) => {
    const gateway = await startLimiter(t, { api: { rate: '1000/10000day', algorithm } }, { workers });
    assert.deepEqual(await race(t, gateway, { connections: 32, each: 64 }), { 200: 1000, 429: 1048 });
  });
}

test('of fifty first requests at once, exactly ten reach the upstream, and all are logged', async (t) => {
  const upstream = await startUpstream(t);
  const gateway = await startProxy(t, upstream, { workers, limits: { api: { rate: '10/10000day' } } });

  assert.deepEqual(await race(t, gateway, { connections: 50, each: 1 }), { 200: 10, 429: 40 });
  assert.equal(upstream.requests.length, 10);
  const entries = await gateway.logEntries(50);
  assert.deepEqual(tally(entries.map(({ outcome }) => outcome)), { allowed: 10, limited: 40 });
  assert.equal(new Set(entries.map((entry) => entry.request_id)).size, 50);
});

test('racing refusals spend nothing of a limit that they share', async (t) => {
  const gateway = await startLimiter(
    t,
    {
      all: { rate: '1/h', burst: 801, key: 'global' },
      team: { rate: '1/h', burst: 100, key: 'header:X-Team' },
    },
    { workers },
  );
  const request = (index) => get('/', `X-Team: ${index % 8}`);

  assert.deepEqual(await race(t, gateway, { connections: 32, each: 50, request }), { 200: 800, 429: 800 });
  assert.deepEqual(await gateway.statuses(2, '/', { headers: { 'X-Team': 'late' } }), [200, 429]);
});

test('workers share concurrency slots', async (t) => {
  const upstream = await startWaitingUpstream(t);
  const gateway = await startProxy(t, upstream, { workers, limits: { slots: { algorithm: 'concurrency', max: 5 } } });
  const statuses = [];
  const finished = atOnce(40, async () => statuses.push(await gateway.statusOf('/')));

  await until(() => statuses.length + upstream.requests.length === 40);
  for (const { response } of await atOnce(upstream.requests.length, upstream.next)) response.end();
  await finished;
  assert.deepEqual(tally(statuses), { 200: 5, 429: 35 });
});

test('workers share one leaky queue', async (t) => {
  const upstream = await startUpstream(t);
  const limits = { queue: { rate: '50/s', algorithm: 'leaky_bucket', queue: 30 } };
  const gateway = await startProxy(t, upstream, { workers, limits });
  const startMs = performance.now();

  assert.deepEqual(await race(t, gateway, { connections: 30, each: 1 }), { 200: 30 });
  upstream.requests.forEach(({ atMs }, place) => assert.ok(atMs - startMs >= place * 20 - 5, `request ${place}`));
});
