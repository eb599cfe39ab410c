// Memory and descriptors stay bounded, whatever the traffic.
import { once } from 'node:events';
import http from 'node:http';
import { Readable } from 'node:stream';
import {
  assert,
  atOnce,
  binary,
  connect,
  get,
  head,
  ok,
  openRequest,
  post,
  startMemoryWatched,
  serve,
  sleep,
  startLimiter,
  startProxy,
  startRawUpstream,
  test,
  until,
  untilSteady,
} from './support/index.mjs';

const MEGABYTE = Buffer.alloc(1 << 20, 'x');
const GIGABYTE_BYTES = 1 << 30;

function megabytes(count) {
  return Readable.from(Array(count).fill(MEGABYTE));
}

async function countBytes(stream) {
  let count = 0;
  await once(
    stream.on('data', (piece) => (count += piece.length)),
    'end',
  );
  return count;
}

test('a gigabyte each way, to receivers that start late, leaves memory flat', async (t) => {
  const upstream = await serve(
    t,
    http.createServer(async (request, response) => {
      await sleep(300);
      response.setHeader('X-Received', await countBytes(request));
      megabytes(1024).pipe(response);
    }),
  );
  const gateway = await startMemoryWatched(t, startProxy, upstream);

  const response = await openRequest({ port: gateway.port, body: megabytes(1024) });
  await sleep(300);
  assert.equal(Number(response.headers['x-received']), GIGABYTE_BYTES);
  assert.equal(await countBytes(response), GIGABYTE_BYTES);
  gateway.assertFlatMemory();
});

test('clients that do not read hold their upstreams back, and nobody else', async (t) => {
  const upstream = await serve(
    t,
    http.createServer((request, response) => {
      megabytes(request.url === '/endless' ? 1024 : 1).pipe(response);
    }),
  );
  const gateway = await startMemoryWatched(t, startProxy, upstream);
  await atOnce(10, async () => (await connect(t, gateway)).send(get('/endless')).socket.pause());
  await until(() => upstream.sockets.length === 10);
  await untilSteady(() => upstream.sockets.reduce((sum, { bytesWritten }) => sum + bytesWritten, 0));

  assert.equal((await gateway.request()).bytes.length, MEGABYTE.length);
  gateway.assertFlatMemory();
});

test('a client that pipelines without reading is held back', async (t) => {
  const gateway = await startMemoryWatched(t, startLimiter, { api: { rate: '1/h' } });
  const { socket } = await connect(t, gateway);
  Readable.from(Array(2000).fill(get().repeat(2000))).pipe(socket.pause());
  await untilSteady(() => socket.bytesWritten);

  assert.equal(await gateway.statusOf('/'), 429);
  gateway.assertFlatMemory();
});

test('however connections end, their descriptors return', async (t) => {
  const upstream = await startRawUpstream(t);
  const gateway = await startProxy(t, upstream);
  const before = gateway.openDescriptors();

  for (const ending of ['hangUp', 'reset']) {
    for (const sent of ['', 'GET /', 'nonsense\r\n\r\n']) (await connect(t, gateway)).send(sent)[ending]();
    for (const side of ['client', 'server']) {
      const client = (await connect(t, gateway)).send(post('/', 'Content-Length: 9'), 'half');
      const server = (await upstream.accept()).send(head('HTTP/1.1 200 OK', 'Content-Length: 9'), 'half');
      await client.readHead();
      ({ client, server })[side][ending]();
    }
  }
  await until(() => gateway.openDescriptors() <= before);
});

test('out of descriptors, it sheds connections, finishes requests in flight, and recovers', async (t) => {
  const upstream = await startRawUpstream(t);
  const gateway = await startProxy(
    t,
    upstream,
    { timeouts: { header: '1h' } },
    { command: ['prlimit', '--nofile=64', binary] },
  );
  const early = (await connect(t, gateway)).send(get());
  const server = await upstream.accept();

  const crowd = await atOnce(100, () => connect(t, gateway));
  await until(() => crowd.filter(({ closed }) => closed).length >= 100 - 64);
  await gateway.printed(/descriptors/);
  server.send(ok('', 'Connection: close'));
  assert.equal((await early.readMessage()).status, 200);

  for (const client of crowd) client.hangUp();
  await until(() => gateway.openDescriptors() < 32);
  const late = gateway.statusOf('/');
  (await upstream.accept()).send(ok());
  assert.equal(await late, 200);
});
