// Message bodies in both directions: lengths, chunks, trailers, 100 Continue, and having none.
import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import {
  assert,
  atOnce,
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
} from './support/index.mjs';

test('bodies of every size cross unchanged, with a length or in chunks', async (t) => {
  const upstream = await startUpstream(t, ({ bytes, path }, response) => {
    if (path === '/chunked') response.flushHeaders();
    response.end(bytes);
  });
  const gateway = await startProxy(t, upstream);
  const sizes = [0, 1, 4095, 4096, 16384, 16385, 65537, 3_000_000];

  await atOnce(sizes.length, async (index) => {
    const body = randomBytes(sizes[index]);
    assert.ok((await gateway.request('/sized', { body })).bytes.equals(body));
    assert.ok((await gateway.request('/chunked', { body: Readable.from([body]) })).bytes.equals(body));
  });
});

test('each piece of a body is passed on before the next exists', async (t) => {
  const { client, forward } = await startRawProxy(t);
  const { server } = await forward(post('/', 'Content-Length: 6'), 'one');
  assert.equal(await server.read(3), 'one');
  client.send('two');
  assert.equal(await server.read(3), 'two');

  server.send(head('HTTP/1.1 200 OK', 'Content-Length: 6'));
  assert.equal((await client.readHead()).status, 200);
  for (const piece of ['uno', 'dos']) {
    server.send(piece);
    assert.equal(await client.read(3), piece);
  }
});

test('chunks are framed afresh, and trailers cross in both directions', async (t) => {
  const { client, forward } = await startRawProxy(t);
  const chunks = '0005;note="x"\r\nhello\r\nA\r\n, everyone\r\n0\r\nX-Checksum: 7\r\n\r\n';
  const expected = { body: 'hello, everyone', trailers: { 'x-checksum': '7' } };

  const { server, forwarded } = await forward(post('/', 'Transfer-Encoding: Chunked'), chunks);
  assert.doesNotMatch(await server.readThrough('X-Checksum: 7\r\n\r\n'), /note|0005/);
  assert.equal(forwarded.headers['transfer-encoding'], 'chunked');

  server.send(head('HTTP/1.1 200 OK', 'Transfer-Encoding: chunked'), chunks);
  assert.deepEqual(await client.readBody(await client.readHead()), expected);
});

test('a response that ends with its connection reaches the client whole', async (t) => {
  const { client, forward } = await startRawProxy(t);
  (await forward(get())).server.socket.end(`${head('HTTP/1.0 200 OK')}until the end`);
  assert.equal((await client.readMessage()).body, 'until the end');
});

for (const [framing, partial] of [
  ['Content-Length: 10', 'half'],
  ['Transfer-Encoding: chunked', '4\r\nhalf\r\n'],
]) {
  test(`a response cut short does not look complete (${framing})`, async (t) => {
    const { client, forward } = await startRawProxy(t);
    const { server } = await forward(get());
    server.send(head('HTTP/1.1 200 OK', framing), partial);
    const response = await client.readHead();
    server.hangUp();
    await assert.rejects(client.readBody(response), /connection closed/);
  });

  test(`a request cut short does not look complete (${framing})`, async (t) => {
    const { client, forward } = await startRawProxy(t);
    const { server, forwarded } = await forward(post('/', framing), partial);
    client.hangUp();
    await assert.rejects(server.readBody(forwarded), /connection closed/);
  });
}

for (const [method, statusLine, ...fields] of [
  ['HEAD', '200 OK', 'Content-Length: 1234'],
  ['HEAD', '200 OK', 'Transfer-Encoding: chunked'],
  ['GET', '204 No Content'],
  ['GET', '304 Not Modified', 'Content-Length: 1234'],
]) {
  test(`${method} answered by ${statusLine} ${fields} has no body, and both connections go on`, async (t) => {
    const { client, forward } = await startRawProxy(t);
    const { server } = await forward(head(`${method} / HTTP/1.1`, 'Host: api.test'));
    server.send(head(`HTTP/1.1 ${statusLine}`, ...fields));

    const response = await client.readHead();
    assert.equal(response.status, parseInt(statusLine));
    if (method === 'HEAD') assert.equal(response.headers['content-length'], /\d+/.exec(fields[0])?.[0]);

    client.send(get('/next'));
    assert.equal((await server.readHead()).path, '/next');
    server.send(ok('next'));
    assert.match((await client.readMessage()).line, /^HTTP\/1.1 200/);
  });
}

test("the gateway's own answers to HEAD have no body", async (t) => {
  const client = await connect(t, await startLimiter(t, { api: { rate: '1/h' } }));
  client.send(head('HEAD / HTTP/1.1', 'Host: api.test').repeat(2), get());

  assert.equal((await client.readHead()).status, 200);
  assert.equal((await client.readHead()).status, 429);
  assert.equal((await client.readMessage()).status, 429);
});

test('an admitted request that expects 100 Continue gets it, once', async (t) => {
  const upstream = await startUpstream(t, ({ body }, response) => response.end(body));
  const client = await connect(t, await startProxy(t, upstream));

  assert.equal((await client.exchange(post('/', 'Expect: 100-continue', 'Content-Length: 5'))).status, 100);
  const response = await client.exchange('hello');
  assert.deepEqual([response.status, response.body], [200, 'hello']);
});

test('a refused request is not invited to send its body', async (t) => {
  const { client, upstream } = await startRawProxy(t, { limits: { closed: { rate: '0/s' } } });
  assert.equal((await client.exchange(post('/', 'Expect: 100-continue', 'Content-Length: 5'))).status, 429);
  assert.equal(upstream.sockets.length, 0);
});

test('an interim response does not replace the final one', async (t) => {
  const { client, forward } = await startRawProxy(t);
  (await forward(get())).server.send(head('HTTP/1.1 103 Early Hints', 'Link: </a.css>; rel=preload'), ok('final'));

  let response = await client.readMessage();
  if (response.status === 103) response = await client.readMessage();
  assert.equal(response.body, 'final');
});

test('the body of a refused request is never read as a request', async (t) => {
  const client = await connect(t, await startLimiter(t, { closed: { rate: '0/s' } }));
  const body = get('/hidden');
  client.send(post('/', `Content-Length: ${body.length}`), body, get('/last', 'Connection: close'));

  const answers = (await client.readToEnd()).match(/HTTP\/1\.1 429/g);
  assert.ok(answers.length <= 2);
});

test('a client still sending a large body can read its refusal', async (t) => {
  const client = await connect(t, await startLimiter(t, { closed: { rate: '0/s' } }));
  client.socket.pause();
  client.send(post('/', 'Content-Length: 50000000'));
  await new Promise((sent) => client.socket.write(Buffer.alloc(500_000), sent));
  client.socket.resume();
  assert.equal((await client.readMessage()).status, 429);
});

test('an upstream may answer before the body is complete, and that connection is not used again', async (t) => {
  const { gateway, upstream, client, forward } = await startRawProxy(t);
  const { server } = await forward(post('/', 'Content-Length: 1000'), 'the start');
  server.send(head('HTTP/1.1 413 Too Large', 'Content-Length: 0'));
  assert.equal((await client.readMessage()).status, 413);

  (await connect(t, gateway)).send(get('/next'));
  assert.equal((await (await upstream.accept()).readHead()).path, '/next');
});
