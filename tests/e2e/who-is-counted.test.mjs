// Which requests share a bucket: addresses, trusted proxies, headers, routes and lists of them.
import { assert, exchange, get, runHeadgate, startGateway, startLimiter, test } from './support/index.mjs';

const respond = { status: 200 };

function startOneEach(t, limit, settings) {
  return startLimiter(t, { once: { rate: '1/h', ...limit } }, settings);
}

test('each address has its own bucket, and a global limit has one for all', async (t) => {
  const gateway = await startLimiter(t, { each: { rate: '2/h' }, all: { rate: '3/h', key: 'global' } });
  assert.deepEqual(await gateway.statuses(3, '/', { from: '127.0.0.2' }), [200, 200, 429]);
  assert.deepEqual(await gateway.statuses(2, '/', { from: '127.0.0.3' }), [200, 429]);
});

test('X-Forwarded-For is ignored by default, with one hint on stderr', async (t) => {
  const gateway = await startOneEach(t);
  for (const [address, status] of [
    ['192.0.2.1', 200],
    ['192.0.2.2', 429],
    ['192.0.2.3', 429],
  ]) {
    assert.equal(await gateway.statusOf('/', { headers: { 'X-Forwarded-For': address } }), status);
  }
  await gateway.stop();
  assert.equal(gateway.stderr.match(/^.*trusted_proxies.*$/gm)?.length, 1);
});

test('behind trusted proxies, no spelling of an address gets a fresh bucket', async (t) => {
  const gateway = await startOneEach(t, {}, { trusted_proxies: ['127.0.0.1', '10.0.0.0/8'] });
  const statusFor = async (...values) => {
    return (await exchange(t, gateway, get('/', ...values.map((value) => `X-Forwarded-For: ${value}`)))).status;
  };

  assert.equal(await statusFor('192.0.2.1'), 200);
  assert.equal(await statusFor('2001:db8:0:100::1'), 200);
  for (const values of [
    ['192.0.2.1:4711'],
    ['::ffff:192.0.2.1'],
    ['[::FFFF:c000:201]:80'],
    ['198.51.100.7, 192.0.2.1'],
    ['192.0.2.1, 10.1.2.3'],
    ['198.51.100.8', '192.0.2.1', '10.0.0.1,10.0.0.2'],
    ['nonsense, 192.0.2.1'],
    ['2001:DB8:0000:01ff:1:2:3:4'],
    ['[2001:db8:0:100::1]:443'],
  ]) {
    assert.equal(await statusFor(...values), 429, String(values));
  }
  assert.equal(await statusFor('192.0.2.2'), 200);
  assert.equal(await statusFor('2001:db8:0:200::1'), 200);

  const untrusted = { from: '127.0.0.2', headers: { 'X-Forwarded-For': '192.0.2.1' } };
  assert.equal(await gateway.statusOf('/', untrusted), 200);
});

test('the parts of a key stay apart', async (t) => {
  const gateway = await startOneEach(t, { key: ['header:X-A', 'header:X-B'] });
  for (const [a, b, status] of [
    ['a:b', 'c', 200],
    ['a', 'b:c', 200],
    ['a:', 'bc', 200],
    ['a:b', 'c', 429],
  ]) {
    assert.equal(await gateway.statusOf('/', { headers: { 'x-a': a, 'X-B': b } }), status);
  }
});

test('two different values for one part get 400', async (t) => {
  const gateway = await startOneEach(t, { key: 'header:X-Team' });
  assert.equal(await gateway.statusOf('/', { headers: { 'X-Team': ['red', 'blue'] } }), 400);
  assert.deepEqual(await gateway.statuses(2, '/', { headers: { 'X-Team': ['red', 'red'] } }), [200, 429]);
});

test('a missing part falls back to the address, in a space of its own', async (t) => {
  const gateway = await startOneEach(t, { key: 'header:X-Team' });
  assert.deepEqual(await gateway.statuses(2), [200, 429]);
  assert.equal(await gateway.statusOf('/', { headers: { 'X-Team': '' } }), 429);
  assert.equal(await gateway.statusOf('/', { headers: { 'X-Team': '127.0.0.1' } }), 200);
  assert.equal(await gateway.statusOf('/', { from: '127.0.0.2' }), 200);
});

for (const [missing, status] of [
  ['skip', 200],
  ['reject', 400],
]) {
  test(`missing: ${missing} gives ${status} without the part, and limits with it`, async (t) => {
    const gateway = await startOneEach(t, { key: 'header:X-Team', missing });
    assert.deepEqual(await gateway.statuses(2), [status, status]);
    assert.deepEqual(await gateway.statuses(2, '/', { headers: { 'X-Team': 'red' } }), [200, 429]);
  });
}

test("routes share a limit's buckets, unless the route is part of the key", async (t) => {
  const gateway = await startGateway(t, {
    limits: { shared: { rate: '3/h' }, apart: { rate: '2/h', key: ['ip', 'route'] } },
    routes: ['a', 'b'].map((name) => ({ name, match: `/${name}/*`, limits: ['shared', 'apart'], respond })),
  });
  assert.deepEqual([...(await gateway.statuses(2, '/a/1')), await gateway.statusOf('/a/2')], [200, 200, 429]);
  assert.deepEqual(await gateway.statuses(2, '/b'), [200, 429]);
});

test('an everywhere limit applies to every route, and once to a route that also names it', async (t) => {
  const gateway = await startGateway(t, {
    limits: { system: { rate: '3/h', key: 'global', everywhere: true } },
    routes: [
      { name: 'a', match: '/a', limits: 'system', respond },
      { name: 'b', match: '/b', respond },
    ],
  });
  assert.deepEqual([...(await gateway.statuses(2, '/a')), ...(await gateway.statuses(2, '/b'))], [200, 200, 200, 429]);
});

test('an exempt address skips that limit alone', async (t) => {
  const gateway = await startLimiter(t, {
    strict: { rate: '1/h', key: 'global', exempt: ['127.0.0.8/30'] },
    loose: { rate: '3/h' },
  });
  assert.deepEqual(await gateway.statuses(4, '/', { from: '127.0.0.9' }), [200, 200, 200, 429]);
  assert.deepEqual(await gateway.statuses(2), [200, 429]);
});

test('a cost can be the Content-Length, and a header that no limit sees is an error', async (t) => {
  const gateway = await startLimiter(t, {
    bytes: { rate: '1000/1000h', cost: { from: 'header:Content-Length', default: 7 } },
  });
  const remainingAfter = async (options) => (await gateway.request('/', options)).headers['x-ratelimit-remaining'];
  assert.equal(await remainingAfter({ body: 'x'.repeat(400) }), '600');
  assert.equal(await remainingAfter(), '593');

  const limits = { sockets: { rate: '1/s', key: 'header:upgrade', missing: 'skip' } };
  const policy = { limits, routes: [{ match: '/*', limits: 'sockets', respond }] };
  const { status, stderr } = await runHeadgate(t, ['check', 'policy.yaml'], { policy });
  assert.equal(status, 2);
  assert.match(stderr, /upgrade belongs to the connection/);
});

test('a value is the same inside a list or an object of the query', async (t) => {
  const gateway = await startOneEach(t, { key: 'query:user' });
  assert.equal(await gateway.statusOf('/?user=ann'), 200);
  for (const name of ['user[]', 'user[0]', 'user%5Bin%5D[0]'])
    assert.equal(await gateway.statusOf(`/?${name}=ann`), 429);
  assert.equal(await gateway.statusOf('/?user=decoy&user[0]=ann'), 400);
  assert.equal(await gateway.statusOf('/?user=bob&user.name=ann&username=ann'), 200);
});
