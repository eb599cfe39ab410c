// Upstreams with several servers: balancing, health, names, HTTPS, and the path and Host they are sent.
import {
  absentUpstream,
  assert,
  atOnce,
  makeCertificate,
  makeSiteCertificate,
  sleep,
  startGateway,
  startNameServer,
  startPoolProxy,
  startUpstream,
  startWaitingUpstream,
  tally,
  test,
  until,
} from './support/index.mjs';

function startNamed(t, name, address) {
  return startUpstream(t, (_, response) => response.end(name), address);
}

async function whoAnswers(gateway, count, options) {
  const names = [];
  while (names.length < count) names.push((await gateway.request('/', options)).body);
  return tally(names);
}

function untilOnly(gateway, name) {
  return until(
    async () => (await whoAnswers(gateway, 6))[name] === 6,
    () => `only ${name} to answer`,
  );
}

test('idle servers share the requests', async (t) => {
  const servers = await atOnce(3, async (index) => (await startNamed(t, `s${index}`)).url);
  const shares = await whoAnswers(await startPoolProxy(t, { servers }), 90);
  assert.ok(
    ['s0', 's1', 's2'].every((name) => shares[name] >= 10),
    JSON.stringify(shares),
  );
});

test('a request goes to the least busy server', async (t) => {
  const [slow, quick] = [await startWaitingUpstream(t), await startNamed(t, 'quick')];
  const gateway = await startPoolProxy(t, { servers: [slow.url, quick.url] });
  let stuck;
  while (slow.requests.length === 0) {
    let answered = false;
    stuck = gateway.request().then(() => (answered = true));
    await until(() => answered || slow.requests.length > 0);
  }

  assert.deepEqual(await whoAnswers(gateway, 10), { quick: 10 });
  (await slow.next()).response.end();
  await stuck;
});

test('a server that refuses connections fails no request, and is used again once it is back', async (t) => {
  const [absent, present] = [await absentUpstream(t), await startNamed(t, 'present')];
  const gateway = await startPoolProxy(t, { servers: [absent.url, present.url] });
  assert.deepEqual(await whoAnswers(gateway, 10, { body: 'a POST' }), { present: 10 });

  await startNamed(t, 'back', absent);
  await until(async () => (await gateway.request()).body === 'back');
});

test('a server that keeps breaking connections is left alone', async (t) => {
  const [broken, sound] = [await startUpstream(t, ({ socket }) => socket.destroy()), await startNamed(t, 'sound')];
  const gateway = await startPoolProxy(t, { servers: [broken.url, sound.url] });

  assert.deepEqual(await whoAnswers(gateway, 60), { sound: 60 });
  assert.ok(broken.requests.length < 15, `it was sent ${broken.requests.length}`);
});

const illnesses = { 'answers 503': (response) => response.writeHead(503).end(), 'does not answer': () => {} };

for (const [illness, answerCheck] of Object.entries(illnesses)) {
  test(`a server that ${illness} to health checks is taken out, and brought back`, async (t) => {
    let ill = true;
    const patient = await startUpstream(t, ({ path }, response) => {
      if (ill && path === '/healthz') answerCheck(response);
      else response.end('patient');
    });
    const health = { path: '/healthz', interval: '50ms', timeout: '300ms' };
    const gateway = await startPoolProxy(t, { servers: [patient.url, (await startNamed(t, 'well')).url], health });

    await untilOnly(gateway, 'well');
    ill = false;
    await until(async () => (await gateway.request()).body === 'patient');
  });
}

// Two servers on one port, at two addresses, behind the name api.test.
async function startBehindName(t, addresses, ttlSeconds) {
  const { port } = await absentUpstream(t);
  await startNamed(t, 'old', { host: '127.0.9.2', port });
  await startNamed(t, 'new', { host: '127.0.9.3', port });
  const zone = await startNameServer(t, 'api.test', addresses, ttlSeconds);
  return { zone, gateway: await startPoolProxy(t, { servers: `http://api.test:${port}` }, { dns: zone.address }) };
}

test('a name is looked up again when its TTL ends, and pooled connections move too', async (t) => {
  const { zone, gateway } = await startBehindName(t, ['127.0.9.2']);
  assert.deepEqual(await whoAnswers(gateway, 3), { old: 3 });
  zone.addresses = ['127.0.9.3'];
  await untilOnly(gateway, 'new');
});

test('each address of a name is a server, and within the TTL nothing is asked again', async (t) => {
  const { zone, gateway } = await startBehindName(t, ['127.0.9.2', '127.0.9.3'], 300);
  assert.deepEqual(Object.keys(await whoAnswers(gateway, 30)).sort(), ['new', 'old']);
  await sleep(1200);
  assert.equal(zone.lookups, 1);
});

test('while the name server fails, the last addresses stay in use', async (t) => {
  const { zone, gateway } = await startBehindName(t, ['127.0.9.2']);
  Object.assign(zone, { failing: true, lookups: 0 });
  await gateway.printed(/api\.test/);
  assert.ok(zone.lookups > 0);
  assert.deepEqual(await whoAnswers(gateway, 3), { old: 3 });
});

test('a name with no address yet is reported, gets 502, and works once it has one', async (t) => {
  const { zone, gateway } = await startBehindName(t, []);
  assert.equal(await gateway.statusOf('/'), 502);
  assert.match(gateway.stderr, /api\.test/);
  zone.addresses = ['127.0.9.3'];
  await untilOnly(gateway, 'new');
});

test('an HTTPS server is verified, sent its own name, and kept connected', async (t) => {
  const authority = await makeCertificate(t, 'authority');
  const tls = await makeSiteCertificate(t, { issuer: authority });
  const upstream = await startUpstream(t, ({ bytes }, response) => response.end(bytes), { tls });
  const gateway = await startPoolProxy(t, { servers: `https://localhost:${upstream.port}`, ca: authority.certFile });

  const body = 'x'.repeat(2_000_000);
  assert.ok((await gateway.request('/', { body })).body === body);
  assert.equal(await gateway.statusOf('/'), 200);
  const [{ headers, socket }] = upstream.requests;
  assert.deepEqual(
    [headers.host, socket.servername, upstream.sockets.length],
    [`localhost:${upstream.port}`, 'localhost', 1],
  );
});

for (const [fault, certificate, trusted] of [
  ['from an unknown authority', {}, false],
  ['for another name', { names: 'DNS:other.test' }, true],
  ['that has expired', { expired: true }, true],
]) {
  test(`a server with a certificate ${fault} is sent nothing, and stderr says why`, async (t) => {
    const authority = await makeCertificate(t, 'authority');
    const upstream = await startUpstream(t, undefined, {
      tls: await makeSiteCertificate(t, { issuer: authority, ...certificate }),
    });
    const pool = { servers: upstream.url, ca: trusted ? authority.certFile : undefined };
    const gateway = await startPoolProxy(t, pool, { limits: { api: { rate: '1/h' } } });

    assert.deepEqual(await gateway.statuses(2), [502, 502]);
    assert.deepEqual(upstream.requests, []);
    await gateway.printed(/certificate|mismatch/i);
  });
}

test('host chooses the Host that a server is sent', async (t) => {
  const upstream = await startUpstream(t, ({ headers }, response) => response.end(headers.host));
  const sent = { client: 'public.test', server: `127.0.0.1:${upstream.port}`, 'inner.test': 'inner.test' };
  for (const [host, expected] of Object.entries(sent)) {
    const gateway = await startPoolProxy(t, { servers: upstream.url, host });
    assert.equal((await gateway.request('/', { headers: { Host: 'public.test' } })).body, expected);
  }
});

test('strip_prefix removes the prefix however it is spelled, and keeps the rest', async (t) => {
  const upstream = await startUpstream(t, ({ path }, response) => response.end(path));
  const gateway = await startGateway(
    t,
    `
    routes:
      - {name: named, match: /api/v1/*, strip_prefix: /api, upstream: ${upstream.url}}
      - {name: whole, match: "/shops/{shop}/*", strip_prefix: true, upstream: ${upstream.url}}`,
  );

  for (const [path, expected] of [
    ['/api/v1/Users?next=/api', '/v1/Users?next=/api'],
    ['//%41PI;x=1/v1/a%2Fb', '/v1/a%2Fb'],
    ['/shops/7/hats/', '/hats/'],
    ['/shops/7', '/'],
    ['/shops/7?page=2', '/?page=2'],
  ]) {
    assert.equal((await gateway.request(path)).body, expected, path);
  }
});
