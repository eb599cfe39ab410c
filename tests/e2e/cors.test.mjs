import { assert, startProxy, startUpstream, tally, test } from './support/index.mjs';

const origin = 'https://app.example.com';
const cors = { origins: [origin] };
const preflight = {
  method: 'OPTIONS',
  headers: { origin, 'access-control-request-method': 'PUT', 'access-control-request-headers': 'authorization' },
};

test('preflights cost nothing, and the browser can read the refusal', async (t) => {
  const upstream = await startUpstream(t);
  const gateway = await startProxy(t, upstream, {
    cors,
    limits: { calls: { rate: '40/h', algorithm: 'sliding_log' } },
  });
  const statuses = [];
  for (let call = 0; call < 40; call++) {
    statuses.push(await gateway.statusOf('/', preflight));
    statuses.push(await gateway.statusOf('/', { method: 'PUT', headers: { origin } }));
  }
  assert.deepEqual(tally(statuses), { 200: 40, 204: 40 });
  assert.equal(upstream.requests.length, 40);

  const allowed = await gateway.request('/', preflight);
  assert.equal(allowed.status, 204);
  assert.equal(allowed.headers['access-control-allow-headers'], 'authorization');
  const { status, headers } = await gateway.request('/', { method: 'PUT', headers: { origin } });
  assert.equal(status, 429);
  assert.equal(headers['access-control-allow-origin'], origin);
  const exposed = headers['access-control-expose-headers'].toLowerCase().split(', ');
  for (const name of Object.keys(headers).filter((header) => /ratelimit|retry/.test(header))) {
    assert.ok(exposed.includes(name), name);
  }
});

test('the policy alone says which origin is allowed, on errors too', async (t) => {
  const upstream = await startUpstream(t, ({ path, socket }, response) => {
    if (path === '/broken') socket.end('nonsense\r\n\r\n');
    else response.writeHead(200, { 'access-control-allow-origin': '*', vary: 'Accept' }).end();
  });
  const gateway = await startProxy(t, upstream, { cors });
  const { headers } = await gateway.request('/', { headers: { origin } });
  assert.equal(headers['access-control-allow-origin'], origin);
  assert.deepEqual(headers.vary.split(', ').sort(), ['Accept', 'Origin']);
  const stranger = await gateway.request('/', { headers: { origin: 'https://other.example' } });
  assert.equal(stranger.headers['access-control-allow-origin'], undefined);
  const failed = await gateway.request('/broken', { headers: { origin } });
  assert.deepEqual([failed.status, failed.headers['access-control-allow-origin']], [502, origin]);
});

test('without cors an OPTIONS request is like any other', async (t) => {
  const gateway = await startProxy(t, await startUpstream(t), { limits: { calls: { rate: '1/h' } } });
  assert.deepEqual(await gateway.statuses(2, '/', preflight), [200, 429]);
});
