// The leaky bucket holds requests and releases them in order, at a steady rate.
import {
  assert,
  connect,
  get,
  post,
  sleep,
  startGateway,
  startProxy,
  startUpstream,
  test,
  until,
  untilSteady,
} from './support/index.mjs';

const cost = { from: 'header:X-Cost', default: 1 };

async function startQueue(t, limit, settings) {
  const upstream = await startUpstream(t);
  const gateway = await startGateway(t, {
    limits: { queue: { algorithm: 'leaky_bucket', key: 'global', ...limit } },
    routes: [
      { name: 'free', match: '/free', respond: { status: 200 } },
      { name: 'queued', match: '/*', limits: 'queue', upstream: upstream.url },
    ],
    ...settings,
  });

  // The one worker has read this request by the time it has answered a later one.
  async function enqueue(...pieces) {
    const client = (await connect(t, gateway)).send(...pieces);
    await gateway.request('/free');
    await gateway.request('/free');
    return client;
  }
  return { upstream, gateway, enqueue };
}

test('requests leave in the order they came, never sooner than their turn', async (t) => {
  const { upstream, enqueue } = await startQueue(t, { rate: '10/s', queue: 8 });
  const paths = ['/0', '/1', '/2', '/3', '/4', '/5', '/6', '/7'];
  const startMs = performance.now();
  const clients = [];
  for (const path of paths) clients.push(await enqueue(get(path)));

  for (const client of clients) assert.equal((await client.readMessage()).status, 200);
  assert.deepEqual(upstream.paths(), paths);
  upstream.requests.forEach(({ atMs }, place) => assert.ok(atMs - startMs >= place * 100 - 5, `request ${place}`));
});

test('a full queue refuses at once', async (t) => {
  const { upstream, gateway, enqueue } = await startQueue(t, { rate: '1/h', queue: 2 });
  const first = await gateway.request('/first');
  assert.deepEqual([first.headers['x-ratelimit-limit'], first.headers['x-ratelimit-remaining']], ['3', '2']);
  const held = [await enqueue(get('/second')), await enqueue(get('/third'))];

  const { status, headers } = await gateway.request('/fourth');
  assert.equal(status, 429);
  assert.ok(headers['retry-after'] > 3500 && headers['retry-after'] <= 3600);
  assert.deepEqual(
    held.map(({ unread }) => unread),
    ['', ''],
  );
  assert.deepEqual(upstream.paths(), ['/first']);
});

test('any cost is taken, and delays whoever comes next', async (t) => {
  const { gateway } = await startQueue(t, { rate: '1/h', queue: 1, cost });
  assert.equal(await gateway.statusOf('/', { headers: { 'X-Cost': 10 } }), 200);
  assert.equal(Math.ceil((await gateway.request()).headers['retry-after'] / 3600), 9);
});

for (const ending of ['hangUp', 'reset']) {
  test(`a held request whose client has gone is not forwarded (${ending})`, async (t) => {
    const { upstream, gateway, enqueue } = await startQueue(t, { rate: '10/s', queue: 100, cost });
    await gateway.request('/first', { headers: { 'X-Cost': 15 } });
    (await enqueue(get('/abandoned')))[ending]();
    (await enqueue(post('/abandoned-too', 'Content-Length: 2'), 'hi'))[ending]();

    assert.equal(await gateway.statusOf('/patient'), 200);
    assert.deepEqual(upstream.paths(), ['/first', '/patient']);
  });
}

test('a held request keeps its body, and no timeout ends its wait', async (t) => {
  const timeouts = { header: '1s', idle: '1s', stall: '1s' };
  const { upstream, gateway } = await startQueue(t, { rate: '1/1500ms', queue: 1 }, { timeouts });
  const body = 'x'.repeat(1_000_000);

  assert.deepEqual(await gateway.statuses(2, '/', { body }), [200, 200]);
  assert.ok(upstream.requests[1].body === body);
});

test("a held request's body stays unread", async (t) => {
  const { gateway, enqueue } = await startQueue(t, { rate: '1/h', queue: 2 });
  await gateway.request();
  const expecting = await enqueue(post('/', 'Expect: 100-continue', 'Content-Length: 5'));
  const { socket } = await enqueue(post('/', 'Content-Length: 100000000'));
  for (let megabytes = 0; megabytes < 100; megabytes++) socket.write(Buffer.alloc(1_000_000));

  assert.ok((await untilSteady(() => socket.writableLength)) > 50_000_000);
  assert.equal(expecting.unread, '');
  socket.resetAndDestroy();
});

test('past max_held a request is shed and spends nothing; a hang-up makes room', async (t) => {
  const { gateway, enqueue } = await startQueue(t, { rate: '1/h', queue: 3 }, { max_held: 2 });
  await gateway.request();
  const held = [await enqueue(get()), await enqueue(get())];

  for (let sent = 0; sent < 3; sent++) {
    const { status, headers } = await gateway.request();
    assert.deepEqual([status, headers['retry-after'] >= 1], [503, true]);
  }
  await until(() => gateway.stdout.includes('"shed"'));

  held[0].reset();
  await gateway.request('/free');
  const admitted = await enqueue(get());
  await sleep(100);
  assert.equal(admitted.unread, '');
});

test('the other limits of a held request are charged on arrival', async (t) => {
  const gateway = await startProxy(t, await startUpstream(t), {
    limits: { queue: { rate: '1/h', algorithm: 'leaky_bucket', queue: 5 }, quota: { rate: '2/h' } },
  });
  await gateway.request();
  const clients = [await connect(t, gateway), await connect(t, gateway)];
  for (const client of clients) client.send(get());

  const refused = await until(() => clients.find(({ unread }) => unread));
  assert.equal((await refused.readMessage()).status, 429);
});
