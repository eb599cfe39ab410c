// curl, fetch and wrk, through the gateway to an Express app.
import http from 'node:http';
import { join } from 'node:path';
import express from 'express';
import { assert, curl, output, serve, startProxy, temporaryFolder, test, until } from './support/index.mjs';

async function startShop(t, limit = { rate: '100000/s' }) {
  const app = express().set('trust proxy', 'loopback');
  const served = { count: 0 };
  app.get('/whoami', ({ ip, protocol, hostname }, response) => response.json({ ip, protocol, hostname }));
  app.get('/count', (_, response) => response.json(++served.count));
  app.get('/old', (_, response) => response.redirect('/catalogue'));
  app.get('/catalogue', (_, response) => response.cookie('a', '1').cookie('b', '2').send('hats'));
  app.post('/orders', express.json(), ({ body }, response) => response.status(201).json(body));
  app.put('/photo', express.raw({ type: () => true, limit: '10mb' }), ({ body }, response) =>
    response.json(body.length),
  );

  const upstream = await serve(t, http.createServer(app));
  const gateway = await startProxy(t, upstream, { workers: 2, limits: { api: limit }, log: { access: 'off' } });
  return { url: gateway.url, served };
}

test('curl: addresses, redirects, uploads, HEAD and HTTP/1.0', async (t) => {
  const { url } = await startShop(t);
  const photo = 'x'.repeat(3_000_000);
  const photoFile = join(await temporaryFolder(t, { photo }), 'photo');

  const caller = JSON.parse(await curl('--interface', '127.0.0.9', '--header', 'Host: shop.test', `${url}/whoami`));
  assert.deepEqual(caller, { ip: '127.0.0.9', protocol: 'http', hostname: 'shop.test' });
  assert.equal(await curl('--location', `${url}/old`), 'hats');
  assert.equal(await curl('--http1.0', `${url}/catalogue`), 'hats');
  assert.match(await curl('--head', `${url}/catalogue`), /^content-length: 4\r$/im);
  for (const framing of [[], ['--header', 'Transfer-Encoding: chunked']]) {
    assert.equal(await curl('--upload-file', photoFile, ...framing, `${url}/photo`), String(photo.length));
  }
});

test('curl: --retry obeys Retry-After and then succeeds', async (t) => {
  const { url } = await startShop(t, { rate: '1/s' });
  assert.equal(await curl('--fail', '--retry', 1, `${url}/count`, `${url}/count`), '12');
});

test('fetch: JSON, cookies, conditional requests and the refusal', async (t) => {
  const { url } = await startShop(t, { rate: '3/h' });
  const order = { item: 'chapeau ☂', count: 2 };

  const created = await fetch(`${url}/orders`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify(order),
  });
  assert.deepEqual([created.status, await created.json()], [201, order]);

  const first = await fetch(`${url}/catalogue`);
  assert.deepEqual([await first.text(), first.headers.get('Set-Cookie')], ['hats', 'a=1; Path=/, b=2; Path=/']);
  const headers = { 'If-None-Match': first.headers.get('ETag'), 'Cache-Control': 'max-age=0' };
  assert.equal((await fetch(`${url}/catalogue`, { headers })).status, 304);

  const refused = await fetch(`${url}/catalogue`);
  assert.deepEqual([refused.status, (await refused.json()).message], [429, 'Too many requests']);
});

test('wrk: of a flood, exactly the burst reaches the app', async (t) => {
  const { url, served } = await startShop(t, { rate: '1/h', burst: 100 });
  let refused = 0;
  while (refused === 0) {
    const report = await output('wrk', [
      '--threads=1',
      '--connections=16',
      '--duration=1',
      '--timeout=60',
      `${url}/count`,
    ]);
    assert.doesNotMatch(report, /Socket errors/);
    refused = Number(/Non-2xx or 3xx responses: (\d+)/.exec(report)?.[1] ?? 0);
  }
  await until(() => served.count >= 100);
  assert.equal((await fetch(`${url}/count`)).status, 429);
  assert.equal(served.count, 100);
});
