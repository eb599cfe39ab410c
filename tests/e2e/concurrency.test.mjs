// A concurrency slot is held while a request is in flight, and returns once, however it ends.
import {
  absentUpstream,
  assert,
  connect,
  get,
  head,
  ok,
  post,
  startGateway,
  startProxy,
  startRawUpstream,
  startWaitingUpstream,
  test,
  until,
} from './support/index.mjs';

const slot = { algorithm: 'concurrency', max: 1 };

test('each key has max requests in flight', async (t) => {
  const upstream = await startWaitingUpstream(t);
  const gateway = await startProxy(t, upstream, { limits: { slots: { ...slot, max: 2, cost: 5 } } });
  const responses = [gateway.request(), gateway.request(), gateway.request('/', { from: '127.0.0.2' })];
  const inFlight = [await upstream.next(), await upstream.next(), await upstream.next()];

  const { status, headers } = await gateway.request();
  assert.deepEqual([status, headers['x-ratelimit-limit'], headers['x-ratelimit-remaining']], [429, '2', '0']);
  assert.ok(headers['retry-after'] >= 1);

  for (const { response } of inFlight) response.end();
  for (const response of responses) assert.equal((await response).status, 200);
});

test('a request refused for want of a slot spends nothing of its other limits', async (t) => {
  const upstream = await startWaitingUpstream(t);
  const gateway = await startProxy(t, upstream, { limits: { rate: { rate: '2/h' }, slot } });

  for (let round = 0; round < 2; round++) {
    const admitted = gateway.statusOf('/');
    const { response } = await upstream.next();
    assert.equal(await gateway.statusOf('/'), 429);
    response.end();
    assert.equal(await admitted, 200);
  }
});

// /probe answers at once, so its Remaining shows the free slots, less its own.
async function startSlots(t, upstream, settings) {
  const gateway = await startGateway(t, {
    limits: { slots: { ...slot, max: 3 } },
    routes: [
      { name: 'probe', match: '/probe', limits: 'slots', respond: { status: 200 } },
      { name: 'api', match: '/*', limits: 'slots', upstream: upstream.url },
    ],
    ...settings,
  });
  return { gateway, inFlight: async () => 2 - (await gateway.request('/probe')).headers['x-ratelimit-remaining'] };
}

const started = head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked');

const endings = {
  'the upstream answers': ({ server }) => server.send(ok()),
  'the upstream resets': ({ server }) => server.reset(),
  'the upstream sends nonsense': ({ server }) => server.send('nonsense\r\n\r\n'),
  'the upstream stops halfway': ({ server }) => server.socket.end(started),
  'the client resets': ({ client }) => client.reset(),
  'the client hangs up': ({ client }) => client.hangUp(),
  'the client hangs up during the response': async ({ client, server }) => {
    server.send(started);
    await client.readHead();
    client.hangUp();
  },
};

for (const [ending, end] of Object.entries(endings)) {
  test(`the slot returns, once, when ${ending}`, async (t) => {
    const upstream = await startRawUpstream(t);
    const { gateway, inFlight } = await startSlots(t, upstream);
    (await connect(t, gateway)).send(get('/bystander'));
    await upstream.accept();
    const client = (await connect(t, gateway)).send(post('/', 'Content-Length: 0'));
    const server = await upstream.accept();
    await server.readHead();
    assert.equal(await inFlight(), 2);

    await end({ client, server });
    await until(async () => (await inFlight()) < 2);
    client.hangUp();
    server.hangUp();
    await gateway.request('/probe');
    assert.equal(await inFlight(), 1);
  });
}

test('the slot returns when the upstream times out', async (t) => {
  const { gateway, inFlight } = await startSlots(t, await startRawUpstream(t), { timeouts: { stall: '200ms' } });
  assert.equal(await gateway.statusOf('/'), 504);
  assert.equal(await inFlight(), 0);
});

test('the slot returns when the upstream is unreachable', async (t) => {
  const { gateway, inFlight } = await startSlots(t, await absentUpstream(t));
  assert.equal(await gateway.statusOf('/'), 502);
  assert.equal(await inFlight(), 0);
});

test('the slot returns when the body turns out to be malformed', async (t) => {
  const upstream = await startRawUpstream(t);
  const { gateway, inFlight } = await startSlots(t, upstream);
  const client = (await connect(t, gateway)).send(post('/', 'Transfer-Encoding: chunked'), '1\r\na\r\n');
  await upstream.accept();

  assert.equal((await client.exchange('zz\r\n')).status, 400);
  assert.equal(await inFlight(), 0);
});

test('a streamed response holds its slot to the end', async (t) => {
  const upstream = await startRawUpstream(t);
  const { gateway, inFlight } = await startSlots(t, upstream);
  const client = (await connect(t, gateway)).send(get('/events'));
  const server = await upstream.accept();
  await server.readHead();
  server.send(head('HTTP/1.1 200 OK', 'Content-Type: text/event-stream', 'Transfer-Encoding: chunked'));

  for (const event of ['data: 1\n\n', 'data: 2\n\n']) {
    server.send(`9\r\n${event}\r\n`);
    await client.readThrough(event);
    assert.equal(await inFlight(), 1);
  }
  server.send('0\r\n\r\n');
  await client.readThrough('0\r\n\r\n');
  assert.equal(await inFlight(), 0);
});
