// SIGTERM: finish what has begun, take nothing new, then end.
import { readFileSync } from 'node:fs';
import {
  assert,
  connect,
  get,
  head,
  ok,
  post,
  startLimiter,
  startProxy,
  startRawProxy,
  startUpstream,
  test,
  until,
} from './support/index.mjs';

const limits = { api: { rate: '1000/s' } };

// Asks the kernel rather than connects, because by then the port may be someone else's.
function stoppedListening({ port }) {
  const listener = new RegExp(`^ *\\d+: 0100007F:${port.toString(16).padStart(4, '0')} \\S+ 0A `, 'mi');
  return until(() => !listener.test(readFileSync('/proc/net/tcp', 'utf8')));
}

test('a request in flight is finished and logged, while idle connections and the listener close', async (t) => {
  const { gateway, client, forward } = await startRawProxy(t, { drain: { timeout: '1h' } });
  const { server } = await forward(post('/', 'Content-Length: 4'), 'ab');
  const idle = await connect(t, gateway);
  await idle.exchange(head('GET /a/..%2F HTTP/1.1', 'Host: api.test'));

  gateway.child.kill('SIGTERM');
  await idle.readToEnd();
  await stoppedListening(gateway);
  client.send('cd');
  assert.equal(await server.read(4), 'abcd');
  server.send(ok('finished'));

  const response = await client.readMessage();
  assert.deepEqual([response.body, response.headers.connection], ['finished', 'close']);
  await gateway.stop();
  assert.equal((await gateway.logEntries(2))[1].status, 200);
});

test('a large response is delivered to its last byte', async (t) => {
  const body = 'x'.repeat(20_000_000);
  const upstream = await startUpstream(t, (_, response) => response.end(body));
  const gateway = await startProxy(t, upstream);
  const client = (await connect(t, gateway)).send(get());
  const response = await client.readHead();
  client.socket.pause();

  gateway.child.kill('SIGTERM');
  await stoppedListening(gateway);
  client.socket.resume();
  assert.equal((await client.readBody(response)).body.length, body.length);
});

test('a held request still gets its turn', async (t) => {
  const upstream = await startUpstream(t);
  const gateway = await startProxy(t, upstream, {
    limits: { queue: { rate: '1/s', algorithm: 'leaky_bucket', queue: 1 } },
  });
  const client = (await connect(t, gateway)).send(get('/first'), get('/held'));
  await client.readMessage();

  gateway.child.kill('SIGTERM');
  assert.equal((await client.readMessage()).status, 200);
  assert.deepEqual(upstream.paths(), ['/first', '/held']);
});

test('drain.timeout ends requests that do not end themselves', async (t) => {
  const { gateway, client, forward } = await startRawProxy(t, { drain: { timeout: '300ms' } });
  await forward(get());
  const startMs = performance.now();

  await gateway.stop();
  assert.ok(performance.now() - startMs >= 290);
  assert.doesNotMatch(await client.readToEnd(), /^HTTP\/1.1 200/);
});

test('a second signal cuts what is left', async (t) => {
  const { gateway, forward } = await startRawProxy(t, { drain: { timeout: '1h' } });
  await forward(get());
  gateway.child.kill('SIGTERM');
  await stoppedListening(gateway);

  gateway.child.kill('SIGTERM');
  assert.equal((await gateway.ended()).status, 0);
});

test('Ctrl-C ends it cleanly too', async (t) => {
  const gateway = await startLimiter(t, limits);
  gateway.child.kill('SIGINT');
  assert.equal((await gateway.ended()).status, 0);
});

test('the port can be used again at once', async (t) => {
  const first = await startLimiter(t, limits, { listen: '127.0.0.77:0' });
  await first.request('/', { host: '127.0.0.77' });
  await first.stop();

  const second = await startLimiter(t, limits, { listen: `127.0.0.77:${first.port}` });
  assert.equal(await second.statusOf('/', { host: '127.0.0.77' }), 200);
});
