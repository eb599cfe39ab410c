// The tests of `refund` and `settle`, which every store must pass.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createGzip, gunzipSync, gzipSync } from 'node:zlib';
import { openRequest } from './client.mjs';
import { startProxy } from './gateway.mjs';
import { test, until } from './lifetime.mjs';
import { startUpstream, startWaitingUpstream } from './upstream.mjs';

const USAGE = 'json:usage.total_tokens';
const usage = (tokens) => JSON.stringify({ text: '"total_tokens": 1', usage: { total_tokens: tokens } });

/** `storeSettings(t)` gives the policy's settings that choose the store. */
export function testSettlement(store, storeSettings) {
  /** A hundred a year, at an estimate of ten. `left()` asks what remains, and spends nothing. */
  async function startQuota(t, upstream, limit) {
    const quota = {
      rate: '100/8760h',
      algorithm: 'sliding_log',
      cost: { from: 'header:X-Cost', default: 10 },
      ...limit,
    };
    const routes = [
      { match: '/left', limits: 'quota', respond: { status: 204 } },
      { match: '/*', limits: 'quota', upstream: upstream.url },
    ];
    const gateway = await startProxy(t, upstream, { limits: { quota }, routes, ...(await storeSettings(t)) });
    const left = async () =>
      Number((await gateway.request('/left', { headers: { 'x-cost': 0 } })).headers['x-ratelimit-remaining']);
    return { gateway, left };
  }

  test(`${store}: only the listed statuses are refunded`, async (t) => {
    const upstream = await startUpstream(t, ({ path }, response) => response.writeHead(Number(path.slice(1))).end());
    const { gateway, left } = await startQuota(t, upstream, { refund: ['2XX', 404] });
    assert.deepEqual(await gateway.statuses(12, '/201'), Array(12).fill(201));
    for (const status of [404, 401, 500]) await gateway.request(`/${status}`);
    assert.equal(await left(), 80);
  });

  test(`${store}: a header or trailer settles, down or into debt`, async (t) => {
    const upstream = await startUpstream(t, ({ path }, response) => {
      if (path === '/trailer') response.addTrailers({ 'x-units': 4 });
      else response.setHeader('x-units', path.slice(1));
      response.write('o');
      response.end('k');
    });
    const { gateway, left } = await startQuota(t, upstream, { settle: 'header:X-Units' });
    await gateway.request('/3.0');
    await gateway.request('/trailer');
    assert.equal(await left(), 93);
    assert.equal(await gateway.statusOf('/150'), 200);
    assert.equal(await gateway.statusOf('/1', { headers: { 'x-cost': 1 } }), 429);
  });

  test(`${store}: a response's stated length can be its cost`, async (t) => {
    const { gateway, left } = await startQuota(t, await startUpstream(t), { settle: 'header:Content-Length' });
    assert.equal((await gateway.request()).body, 'ok');
    assert.equal(await left(), 98);
  });

  test(`${store}: a missing or malformed value keeps the estimate, and is counted`, async (t) => {
    const bodies = ['', '{}', usage(-1), usage(1.5), usage(null), usage(3).slice(0, -1), '<html>'];
    const upstream = await startUpstream(t, ({ path }, response) => response.end(bodies[path.slice(1)]));
    const { gateway, left } = await startQuota(t, upstream, { settle: USAGE });
    for (const index of bodies.keys()) assert.equal((await gateway.request(`/${index}`)).body, bodies[index]);
    await gateway.printed(/limit quota: \d+ responses .* kept their estimates/);
    assert.equal(await left(), 30);
  });

  test(`${store}: a JSON body settles, large or compressed`, async (t) => {
    const body = `{"padding": "${'x'.repeat(3 << 20)}", ${usage(7).slice(1)}`;
    const upstream = await startUpstream(t, ({ headers }, response) => {
      if (headers['accept-encoding'] === 'identity') response.end(body);
      else response.setHeader('content-encoding', headers['accept-encoding']).end(gzipSync(body));
    });
    const { gateway, left } = await startQuota(t, upstream, { settle: USAGE });
    const accepting = (encodings) => gateway.request('/', { headers: { 'accept-encoding': encodings } });
    assert.equal(gunzipSync((await accepting('br, GZIP;q=0.5')).bytes).toString(), body);
    assert.equal((await accepting('br, gzip;q=0')).body, body);
    assert.equal(await left(), 86);
  });

  for (const encoding of ['identity', 'gzip']) {
    test(`${store}: the last event with a value settles a stream in ${encoding}, which is not delayed`, async (t) => {
      const upstream = await startWaitingUpstream(t);
      const { gateway, left } = await startQuota(t, upstream, { settle: USAGE });
      const opening = openRequest({ port: gateway.port, path: '/', headers: { 'accept-encoding': encoding } });
      const { response } = await upstream.next();
      response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8', 'content-encoding': encoding });
      const events = encoding === 'gzip' ? createGzip() : response;
      if (events !== response) events.pipe(response);
      events.write(`data: ${usage(1)}\n\n`);
      events.flush?.();

      const stream = await opening;
      await once(stream, 'data');
      events.end(
        `: note\r\nevent: end\r\ndata: {"usage":\r\ndata: {"total_tokens": 25}}\r\n\r\ndata: ${usage(null)}\n\ndata: [DONE]\n\n`,
      );
      await once(stream, 'end');
      assert.equal(await left(), 75);
    });
  }

  test(`${store}: a client that leaves a stream pays what was last stated`, async (t) => {
    const upstream = await startUpstream(t, (_, response) => {
      response.writeHead(200, { 'content-type': 'application/x-ndjson' }).write(`${usage(30)}\n${usage(40)}\n`);
    });
    const { gateway, left } = await startQuota(t, upstream, { settle: USAGE });
    const stream = await openRequest({ port: gateway.port, path: '/' });
    await once(stream, 'data');
    stream.destroy();
    await until(async () => (await left()) === 60);
  });
}
