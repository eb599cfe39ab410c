// /v1/check and /v1/settle.
import {
  assert,
  atOnce,
  connect,
  makeCertificate,
  makeSiteCertificate,
  post,
  request,
  runHeadgate,
  startGateway,
  tally,
  test,
  tlsSetting,
  until,
} from './support/index.mjs';
import { postJson, startService } from './support/service.mjs';

const remaining = async (service, limit, key) => (await service.check({ limit, key, cost: 0 })).json.remaining;

test('a check answers 200, then 429, with the usual headers', async (t) => {
  const service = await startService(t, {
    api: { rate: '2/h', key: 'user', exempt: ['monitor'], plans: { pro: { rate: '9/h' }, staff: 'unlimited' } },
    plain: { rate: '5/h' },
    trial: { rate: '0/h', shadow: true },
    queue: { rate: '1/h', algorithm: 'leaky_bucket', queue: 1, key: 'global' },
  });
  assert.equal(service.ports.length, 1, 'no gateway listens');
  const ann = { limit: 'api', key: 'ann' };
  const first = await service.check(ann);
  const { receipt, ...rest } = first.json;
  assert.deepEqual(rest, { allowed: true, remaining: 1, retryAfterSec: 0, limit: 'api' });
  assert.equal(typeof receipt, 'string');
  assert.equal(first.headers['x-ratelimit-remaining'], '1');
  assert.equal((await service.check({ ...ann, receipt: false })).json.receipt, null);

  const refused = await service.check(ann);
  assert.deepEqual([refused.status, refused.json.allowed, refused.json.receipt], [429, false, null]);
  assert.equal(refused.headers['retry-after'], String(refused.json.retryAfterSec));
  assert.ok(refused.json.retryAfterSec > 1500 && refused.json.retryAfterSec <= 1800);
  assert.equal((await service.check({ ...ann, cost: 3 })).json.retryAfterSec, null);
  assert.equal((await service.check({ ...ann, plan: 'pro' })).json.remaining, 6, 'a plan keeps what was spent');
  for (const free of [
    { ...ann, plan: 'staff' },
    { limit: 'api', key: 'monitor' },
    { limit: 'trial', key: 'a' },
  ]) {
    const { status, json } = await service.check(free);
    assert.deepEqual([status, json.remaining], [200, null]);
  }

  await service.check('{"limit":"plain","key":7,"cost":1.0,"plan":null}');
  await service.check('\r\n{ "l\\u0069mit" : "PLAIN", "key" : ["\\u0037"] }\n');
  assert.equal(await remaining(service, 'plain', '7'), 3, 'one key, however it is written');
  await service.check({ limit: 'queue' });
  assert.ok((await service.check({ limit: 'queue' })).json.delayMs > 3_000_000);
});

test('several checks are charged together or not at all', async (t) => {
  const service = await startService(t, { wide: { rate: '10/h', key: ['tenant', 'route'] }, narrow: { rate: '1/h' } });
  const checks = [
    { limit: 'wide', key: ['acme', 'search'], cost: 4 },
    { limit: 'narrow', key: 'a' },
  ];
  assert.equal((await service.check({ checks })).status, 200);
  const refused = await service.check({ checks });
  assert.deepEqual([refused.status, refused.json.limit], [429, 'narrow']);
  assert.equal(await remaining(service, 'wide', ['acme', 'search']), 6);
});

test('bad input gets its cause, and charges nothing', async (t) => {
  const service = await startService(t, { api: { rate: '5/h' }, ip: { rate: '5/h', key: 'ip' } });
  const good = { limit: 'api', key: 'a' };
  const cases = [
    ['{"limit":"api","key":"a"', /valid JSON/],
    ['{"limit":"api","key":"a"} x', /valid JSON/],
    ['{"limit":"api","key":"a",}', /valid JSON/],
    ['[]', /valid JSON object/],
    ['', /valid JSON/],
    ['{"limit":"api","key":"a","key":"b"}', /"key" is given twice/],
    ['{"limit":"api","key":"\\ud800"}', /Unicode/],
    [{ ...good, costs: 1 }, /"costs" is not a field/],
    [{ key: 'a' }, /"limit" must be a string/],
    [{ limit: 'api' }, /has 1 value/],
    [{ ...good, key: '' }, /empty/],
    [{ ...good, key: {} }, /"key" must be a string/],
    [{ ...good, key: 'k'.repeat(5000) }, /at most 4096 bytes/],
    [{ limit: 'ip', key: 'ann' }, /address/],
    [{ checks: [good, { limit: 'nope', key: 'a' }] }, /no limit named "nope"/],
    [{ checks: [] }, /1 to 32/],
    [{ checks: Array(33).fill(good) }, /1 to 32/],
    [{ ...good, checks: [good] }, /belong in each check/],
    ...[-1, 1.5, 1e16, 1e300, '1'].map((cost) => [{ ...good, cost }, /whole number/]),
  ];
  for (const [body, cause] of cases) {
    const { status, json } = await service.check(body);
    assert.equal(status, 400, JSON.stringify(body));
    assert.match(json.message, cause);
  }
  assert.equal((await service.check(good, { headers: { origin: 'https://page.test' } })).status, 403);
  assert.equal(await service.statusOf('/v1/check'), 405);
  assert.equal(await service.statusOf('/v2/check'), 404);
  const stated = await connect(t, service);
  assert.equal((await stated.exchange(post('/v1/check', 'Content-Length: 9999999999'))).status, 413);
  const chunked = await connect(t, service);
  chunked.send(post('/v1/check', 'Transfer-Encoding: chunked'), `9000\r\n${' '.repeat(0x9000)}\r\n`);
  assert.equal((await chunked.readMessage()).status, 413);
  assert.equal(await remaining(service, 'api', 'a'), 5);
});

test('a receipt refunds, settles or releases, once, and cannot be forged', async (t) => {
  const service = await startService(t, {
    tokens: { rate: '100/h' },
    calls: { rate: '10/h' },
    slots: { algorithm: 'concurrency', max: 1 },
  });
  const take = async (body) => (await service.check(body)).json.receipt;
  const tokens = { limit: 'tokens', key: 'a', cost: 30 };
  let receipt = await take(tokens);
  const forgeries = [...receipt].map(
    (digit, i) => receipt.slice(0, i) + (digit === '1' ? 2 : 1) + receipt.slice(i + 1),
  );
  for (const forged of [...forgeries, 'x'])
    assert.equal((await service.settle({ receipt: forged, refund: true })).status, 404);
  assert.equal((await service.settle({ receipt, cost: -1 })).status, 400);
  assert.equal((await service.settle({ receipt, cost: 1, refund: true })).status, 400);
  assert.deepEqual((await service.settle({ receipt, refund: true })).json, { settled: true });
  assert.equal(await remaining(service, 'tokens', 'a'), 100);

  const next = await take(tokens);
  assert.equal((await service.settle({ receipt, refund: true })).status, 404);
  await service.settle({ receipt: next, cost: 45 });
  assert.equal(await remaining(service, 'tokens', 'a'), 55);

  const slot = { limit: 'slots', key: 'a' };
  receipt = await take({ checks: [tokens, { limit: 'calls', key: 'a' }, slot] });
  assert.equal((await service.check(slot)).status, 429);
  assert.match((await service.settle({ receipt, cost: 5 })).json.message, /several limits/);
  assert.match((await service.settle({ receipt, cost: { tokns: 5 } })).json.message, /does not exist/);
  assert.match(await service.change({ ipv6_prefix: 64 }), /reloaded/);
  assert.equal((await service.settle({ receipt, cost: { tokens: 5 } })).status, 200);
  assert.deepEqual([await remaining(service, 'tokens', 'a'), await remaining(service, 'calls', 'a')], [50, 9]);
  assert.equal((await service.check({ ...slot, receipt: false })).status, 400);
  assert.equal((await service.check(slot)).status, 200);
});

test('a cost for a limit that was not asked is refused, and the receipt stays good', async (t) => {
  const limits = {
    tokens: { rate: '100/day', key: 'user', exempt: ['monitor'] },
    calls: { rate: '10/day', key: 'user' },
  };
  const service = await startService(t, limits);
  const take = async (key) => (await service.check({ limit: 'tokens', key })).json.receipt;
  const receipt = await take('a');
  assert.equal((await service.settle({ receipt, cost: { calls: 5 } })).status, 400);
  assert.equal((await service.settle({ receipt, cost: { tokens: 5 } })).status, 200);
  assert.equal((await service.settle({ receipt: await take('monitor'), cost: { tokens: 5 } })).status, 200);
});

test('a slot that is never released expires', async (t) => {
  const limits = { slots: { algorithm: 'concurrency', max: 1 } };
  const service = await startService(t, limits, { service: { receipt_timeout: '100ms' } });
  const { receipt } = (await service.check({ limit: 'slots', key: 'a' })).json;
  await until(async () => (await service.check({ limit: 'slots', key: 'a' })).status === 200);
  assert.equal((await service.settle({ receipt })).status, 404);
});

test('with no room for receipts, old plain ones go and slots are refused', async (t) => {
  const limits = { api: { rate: '1000/h' }, slots: { algorithm: 'concurrency', max: 1000 } };
  const service = await startService(t, limits, { service: { receipt_memory: '4KB' } });
  const slot = { limit: 'slots', key: 'a' };
  const estimate = (await service.check({ limit: 'api', key: 'a', cost: 5 })).json;
  const plain = (await service.check({ limit: 'api', key: 'a' })).json;
  await atOnce(20, () => service.check({ limit: 'api', key: 'a' }));
  assert.equal((await service.settle({ receipt: plain.receipt })).status, 404);
  assert.equal((await service.settle({ receipt: estimate.receipt })).status, 200);

  const answers = await atOnce(20, () => service.check(slot));
  const held = answers.filter(({ status }) => status === 200);
  assert.deepEqual(tally(answers.map(({ status }) => status)), { 200: held.length, 503: 20 - held.length });
  await service.settle({ receipt: held[0].json.receipt });
  assert.equal((await service.check(slot)).json.remaining, 1000 - held.length);
});

test('the service and the gateway share a bucket', async (t) => {
  const gateway = await startGateway(t, {
    service: { http: '127.0.0.1:0' },
    limits: { api: { rate: '3/h', key: ['ip', 'header:X-Team'] } },
    routes: [
      { match: '/asked', limits: 'api' },
      { match: '/*', limits: 'api', respond: { status: 200 } },
    ],
  });
  const headers = { 'x-team': 'red' };
  assert.equal(await gateway.statusOf('/asked', { headers }), 404, 'that route is for forward-auth');
  assert.equal(await gateway.statusOf('/', { headers }), 200);
  const checked = await postJson(gateway.ports[1], '/v1/check', { limit: 'api', key: ['::ffff:127.0.0.1', 'red'] });
  assert.equal(checked.json.remaining, 1);
  assert.deepEqual(await gateway.statuses(2, '/', { headers }), [200, 429]);
});

test('overrides and bans apply to checks', async (t) => {
  const admin = { listen: '127.0.0.1:0', token: 'an-admin-token-for-tests' };
  const service = await startService(t, { api: { rate: '1/h', key: 'user' } }, { admin });
  const port = Number(/admin\D+127\.0\.0\.1:(\d+)/.exec(service.stderr)[1]);
  const headers = { authorization: `Bearer ${admin.token}`, 'content-type': 'application/json' };
  const ask = (method, path, body) => request({ port, method, path, headers, body: body && JSON.stringify(body) });
  await ask('PUT', '/api/limits/api/keys/ann', { rate: '50/h' });
  await until(async () => (await remaining(service, 'api', 'ann')) === 50);
  await service.check({ limit: 'api', key: 'ann', cost: 8 });
  assert.equal(JSON.parse((await ask('GET', '/api/limits/api/keys/ann')).body).remaining, 42);
  await ask('POST', '/api/bans', { user: 'ann' });
  await until(async () => (await service.check({ limit: 'api', key: 'ann', cost: 0 })).status === 403);
});

test('a token, or a client certificate, is demanded once set', async (t) => {
  const limits = { api: { rate: '5/h' } };
  const body = { limit: 'api', key: 'a' };
  const service = await startService(t, limits, { service: { token: 'sesame' } });
  const statusWith = async (headers) => (await service.check(body, { headers })).status;
  assert.deepEqual([await statusWith({}), await statusWith({ authorization: 'Bearer sesam' })], [401, 401]);
  assert.equal((await service.settle({ receipt: 'x' })).status, 401);
  assert.equal(await statusWith({ authorization: 'bearer sesame' }), 200);
  assert.equal(await statusWith({ 'x-headgate-token': 'sesame' }), 200);

  const [site, authority] = await Promise.all([makeSiteCertificate(t), makeCertificate(t, 'authority')]);
  const { cert, key } = await makeCertificate(t, 'caller', { names: 'DNS:caller.test', issuer: authority });
  const http = { address: '127.0.0.1:0', tls: tlsSetting(site), client_ca: authority.certFile };
  const secure = await startService(t, limits, { service: { http } });
  await assert.rejects(secure.check(body, { tls: { ca: site.cert } }));
  assert.equal((await secure.check(body, { tls: { ca: site.cert, cert, key } })).status, 200);
});

test('a service section that cannot work is a fault of the file', async (t) => {
  const { status, stderr } = await runHeadgate(t, ['check', 'policy.yaml'], {
    policy: `
      service:
        http: 0.0.0.0:8082
        grpc: 127.0.0.1:8083
        descriptors:
          - {domain: edge, match: [a], limit: slots}
          - {domain: edge, match: [a, b], limit: api}
          - {domain: edge, match: [c], limit: api}
          - {domain: edge, match: [c=1], limit: all}
          - {domain: edge, match: [d], limit: apj}
      limits:
        api: {rate: 1/s}
        all: {rate: 1/s, key: global}
        slots: {algorithm: concurrency, max: 1}
        account: {rate: 1/s, key: "body:email"}
      routes:
        - {match: /*, limits: [slots, account]}`,
  });
  assert.equal(status, 2);
  const faults = [
    /:3:\d+: anyone who reaches/,
    /Envoy cannot/,
    /this match has 2/,
    /can never match/,
    /"api"\?/,
    /needs the response/,
    /needs the body/,
  ];
  for (const fault of faults) assert.match(stderr, fault);
});
