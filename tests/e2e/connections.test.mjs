// HTTP/1.x connections from clients: keep-alive, pipelining, HTTP/1.0 and closing.
import {
  assert,
  connect,
  get,
  head,
  ok,
  post,
  sleep,
  startLimiter,
  startProxy,
  startRawProxy,
  startUpstream,
  test,
} from './support/index.mjs';

async function startPathEcho(t, settings) {
  const upstream = await startUpstream(t, ({ path, body }, response) => {
    setTimeout(() => response.end(path + body), path === '/slow' ? 50 : 0);
  });
  const gateway = await startProxy(t, upstream, settings);
  return { upstream, gateway, client: await connect(t, gateway) };
}

test('one connection carries many requests, over one upstream connection', async (t) => {
  const { upstream, client } = await startPathEcho(t);
  for (const path of ['/a', '/b', '/c']) assert.equal((await client.exchange(get(path))).body, path);
  assert.equal(upstream.sockets.length, 1);
});

test('pipelined requests are answered in order, proxied and refused alike', async (t) => {
  const { client } = await startPathEcho(t, { limits: { api: { rate: '3/h' } } });
  client.send(get('/slow'), post('/b', 'Content-Length: 2'), '!!', get('/c'), get('/d'), get('/e'));

  for (const body of ['/slow', '/b!!', '/c']) assert.equal((await client.readMessage()).body, body);
  assert.equal((await client.readMessage()).status, 429);
  assert.equal((await client.readMessage()).status, 429);
});

test('thousands of pipelined requests each get their own answer', async (t) => {
  const client = await connect(t, await startLimiter(t, { api: { rate: '1/h', burst: 3000 } }));
  client.send(get().repeat(3001));

  for (let remaining = 2999; remaining >= 0; remaining--) {
    assert.equal((await client.readMessage()).headers['x-ratelimit-remaining'], String(remaining));
  }
  assert.equal((await client.readMessage()).status, 429);
});

test('a request may arrive a byte at a time', async (t) => {
  const { client } = await startPathEcho(t);
  for (const byte of `${post('/a', 'Transfer-Encoding: chunked')}2\r\nhi\r\n0\r\n\r\n${get('/b')}`) {
    client.send(byte);
    await sleep(1);
  }
  assert.equal((await client.readMessage()).body, '/ahi');
  assert.equal((await client.readMessage()).body, '/b');
});

test('a blank line before a request is ignored', async (t) => {
  const { client } = await startPathEcho(t);
  assert.equal((await client.exchange(post('/a', 'Content-Length: 1'), '!\r\n')).body, '/a!');
  assert.equal((await client.exchange(get('/b'))).body, '/b');
});

test('nothing is served after Connection: close', async (t) => {
  const { upstream, client } = await startPathEcho(t);
  const response = await client.exchange(get('/last', 'Connection: Close'), get('/after'));

  assert.equal(response.headers.connection, 'close');
  assert.equal(await client.readToEnd(), '');
  assert.deepEqual(upstream.paths(), ['/last']);
});

test('a client that has finished sending still gets its answer', async (t) => {
  const { gateway } = await startPathEcho(t);
  const client = await connect(t, gateway, { allowHalfOpen: true });
  client.socket.end(get('/slow'));

  assert.equal((await client.readMessage()).body, '/slow');
  assert.equal(await client.readToEnd(), '');
});

test('HTTP/1.0 needs no Host, and closes unless asked to keep alive', async (t) => {
  const { client } = await startPathEcho(t);

  const kept = await client.exchange(head('GET /a HTTP/1.0', 'Connection: keep-alive'));
  assert.equal(kept.body, '/a');
  assert.match(kept.headers.connection, /^keep-alive$/i);

  assert.equal((await client.exchange(head('GET /b HTTP/1.0'))).body, '/b');
  assert.equal(await client.readToEnd(), '');
});

test('an HTTP/1.0 client is never sent chunks', async (t) => {
  const { client, forward } = await startRawProxy(t);
  const { server } = await forward(head('GET / HTTP/1.0', 'Connection: keep-alive'));
  server.send(head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked'), '2\r\nab\r\n1\r\nc\r\n0\r\n\r\n');

  const response = await client.readMessage();
  assert.equal(response.headers['transfer-encoding'], undefined);
  assert.equal(response.body, 'abc');
});

test("an upstream that closes its connection does not close the client's", async (t) => {
  const { client, forward } = await startRawProxy(t);
  (await forward(get('/a'))).server.socket.end(ok('first', 'Connection: close'));
  assert.equal((await client.readMessage()).body, 'first');

  (await forward(get('/b'))).server.send(ok('second'));
  assert.equal((await client.readMessage()).body, 'second');
});

test('a client that half-closes during a large answer gets all of it', async (t) => {
  const length = 16 << 20;
  const upstream = await startUpstream(t, (_, response) => response.end(Buffer.alloc(length)));
  const client = await connect(t, await startProxy(t, upstream));
  await client.send(get()).readHead();
  client.socket.pause();
  await sleep(300);
  client.socket.end();
  await sleep(100);
  client.socket.resume();
  assert.equal((await client.readToEnd()).length, length);
});
