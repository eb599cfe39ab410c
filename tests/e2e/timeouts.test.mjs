// The four timeouts. Each test makes one short and leaves the others long, so only that one can end it.
import {
  assert,
  connect,
  connectFrames,
  FRAME,
  frame,
  get,
  head,
  headersFrame,
  ok,
  post,
  sleep,
  startProgram,
  startProxy,
  startRawProxy,
  startUpstream,
  test,
  until,
} from './support/index.mjs';

const SHORT_MS = 300;

function only(name, milliseconds = SHORT_MS) {
  return { timeouts: { header: '1h', idle: '1h', stall: '1h', connect: '1h', [name]: `${milliseconds}ms` } };
}

// Timers may be late under load, but never early.
async function assertTakesTheTimeout(action) {
  const startMs = performance.now();
  await action();
  assert.ok(performance.now() - startMs > SHORT_MS * 0.9);
}

test('header: a client that says nothing is dropped', async (t) => {
  const { gateway } = await startRawProxy(t, only('header'));
  await assertTakesTheTimeout(async () => {
    assert.match(await (await connect(t, gateway)).readToEnd(), /^$|^HTTP\/1.1 408/);
  });
});

test('header: so is one that never finishes the HTTP/2 preface', async (t) => {
  const { client, gateway } = await startRawProxy(t, only('header', 1000));
  const greeted = await connectFrames(t, gateway);
  await client.send('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n').readToEnd();
  await sleep(SHORT_MS);
  assert.equal(greeted.closed, false);
});

test('header: dripping bytes buys no time', async (t) => {
  const { client } = await startRawProxy(t, only('header'));
  client.send('GET / HTTP/1.1\r\nX-Slow: ');
  await until(() => client.send('a').closed);
  assert.match(await client.readToEnd(), /^$|^HTTP\/1.1 408/);
});

test('header: it starts anew with the first byte of a later request', async (t) => {
  const { client, forward } = await startRawProxy(t, only('header', 1000));
  (await forward(get())).server.send(ok());
  await client.readMessage();
  await sleep(1200);
  assert.equal(client.closed, false);

  assert.match(await client.send('GET /').readToEnd(), /^$|^HTTP\/1.1 408/);
});

test('idle: a kept-alive connection is closed without a word, but not while a request is open', async (t) => {
  const { client, forward } = await startRawProxy(t, only('idle'));
  const { server } = await forward(get());
  await sleep(2 * SHORT_MS);

  await assertTakesTheTimeout(async () => {
    server.send(ok());
    assert.equal((await client.readMessage()).status, 200);
    assert.equal(await client.readToEnd(), '');
  });
});

test('stall: a silent upstream gets 504 and loses its connection', async (t) => {
  const { client, forward, upstream } = await startRawProxy(t, only('stall'));
  await assertTakesTheTimeout(async () => {
    const { server } = await forward(get());
    assert.equal((await client.readMessage()).status, 504);
    await server.readToEnd();
  });
  assert.equal(upstream.sockets.length, 1);
});

test('stall: a response that stops halfway is cut off', async (t) => {
  const { client, forward } = await startRawProxy(t, only('stall', 1000));
  const { server } = await forward(get());
  server.send(head('HTTP/1.1 200 OK', 'Content-Length: 10'), 'half');

  assert.match(await client.readToEnd(), /^HTTP\/1.1 200.*half$/s);
  await server.readToEnd();
});

test('stall: a client that stops in the middle of its body is dropped', async (t) => {
  const { client, forward } = await startRawProxy(t, only('stall'));
  const { server } = await forward(post('/', 'Content-Length: 10'), 'half');

  assert.match(await client.readToEnd(), /^$|^HTTP\/1.1 408/);
  assert.equal(await server.readToEnd(), 'half');
});

test('stall: a client that stops reading is dropped', async (t) => {
  const { client, forward } = await startRawProxy(t, only('stall'));
  client.socket.pause();
  const { server } = await forward(get());
  server.send(head('HTTP/1.1 200 OK', 'Content-Length: 1000000000')).socket.write(Buffer.alloc(50_000_000));

  assert.equal(await server.readToEnd(), '');
});

test('stall: a slow response that keeps moving may take longer', async (t) => {
  const { client, forward } = await startRawProxy(t, only('stall', 1500));
  const { server } = await forward(get());
  server.send(head('HTTP/1.1 200 OK', 'Content-Length: 20'));
  for (let sent = 0; sent < 20; sent++) await sleep(100, server.send('x'));

  assert.equal((await client.readMessage()).body, 'x'.repeat(20));
});

// The kernel holds megabytes for a reader, and takes no more until a good part of them has left.
async function readSlowly(readable) {
  readable.pause();
  for (let turn = 0; turn < 100; turn++) await sleep(30, readable.read(20_000));
  readable.resume();
}

const LARGE_BODY = Buffer.alloc(16 << 20);

for (const version of ['1.1', '2']) {
  test(`stall: an HTTP/${version} client that reads slowly is not dropped`, async (t) => {
    const upstream = await startUpstream(t, (_, response) => response.end(LARGE_BODY));
    const gateway = await startProxy(t, upstream, only('stall', 1500));
    const client = version === '2' ? await connectFrames(t, gateway) : await connect(t, gateway);
    const wide = '\x7f\0\0\0';
    const windows = frame(FRAME.SETTINGS, 0, 0, `\0\x04${wide}`) + frame(FRAME.WINDOW_UPDATE, 0, 0, wide);
    client.send(version === '2' ? windows + headersFrame(1) : get());
    await readSlowly(client.socket);

    const [{ bytes, error }] = await gateway.logEntries(1);
    assert.deepEqual([bytes, error], [LARGE_BODY.length, undefined]);
  });
}

test('stall: an upstream that reads slowly gets no 504', async (t) => {
  const { client, forward } = await startRawProxy(t, only('stall', 1500));
  const { server } = await forward(post('/', `Content-Length: ${LARGE_BODY.length}`));
  client.socket.write(LARGE_BODY);
  await readSlowly(server.socket);
  await server.read(LARGE_BODY.length);
  server.send(ok());
  assert.equal((await client.readMessage()).status, 200);
});

// A listener that never accepts ignores new connections once its backlog is full.
async function startUnresponsiveUpstream(t) {
  const program = startProgram(t, process.execPath, [
    '--eval',
    `
    const server = net.createServer().listen({ host: '127.0.0.1', port: 0, backlog: 1 }, () => {
      fs.writeSync(1, server.address().port + '\\n');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600_000);
    });`,
  ]);
  const port = Number((await program.printed(/^\d+\n/))[0]);
  await connect(t, { port });
  await connect(t, { port });
  return { url: `http://127.0.0.1:${port}` };
}

test('connect: an upstream that never accepts gets 504, and spends nothing', async (t) => {
  const upstream = await startUnresponsiveUpstream(t);
  const gateway = await startProxy(t, upstream, { ...only('connect'), limits: { api: { rate: '1/h' } } });
  await assertTakesTheTimeout(async () => assert.equal(await gateway.statusOf('/'), 504));
  assert.notEqual(await gateway.statusOf('/'), 429);
});
