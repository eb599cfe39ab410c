import { assert, startGateway, startLimiter, test } from './support/index.mjs';

const forwardedFor = (address) => ({ headers: { 'x-forwarded-for': address } });

test('deny wins over allow, globally and on a route', async (t) => {
  const gateway = await startGateway(t, {
    ip: { allow: '127.0.0.0/29', deny: '127.0.0.2' },
    routes: [
      { match: '/admin/*', ip: { allow: ['127.0.0.2', '127.0.0.3'] }, respond: {} },
      { match: '/*', respond: {} },
    ],
  });
  const statusesFrom = (from) => Promise.all(['/', '/ADMIN'].map((path) => gateway.statusOf(path, { from })));
  assert.deepEqual(await statusesFrom('127.0.0.1'), [200, 403]);
  assert.deepEqual(await statusesFrom('127.0.0.2'), [403, 403]);
  assert.deepEqual(await statusesFrom('127.0.0.3'), [200, 200]);
  assert.deepEqual(await statusesFrom('127.0.0.8'), [403, 403]);
  assert.equal(await gateway.statusOf('/admin', forwardedFor('127.0.0.3')), 403);
});

test('a file of 100,000 ranges applies to the client behind a trusted proxy', async (t) => {
  const ranges = Array.from({ length: 100_000 }, (_, i) => `${10 + (i >> 16)}.${(i >> 8) & 255}.${i & 255}.0/25`);
  const files = { 'lists/deny.txt': ['# published list', ...ranges, '2001:db8:1::/48 ; IPv6'].join('\r\n') };
  const settings = { trusted_proxies: '127.0.0.1', ip: { deny: { file: 'lists/deny.txt' } } };
  const gateway = await startLimiter(t, { all: { rate: '2/h', key: 'global' } }, settings, { files });
  for (const address of ['10.0.0.0', '11.134.159.127', '::ffff:10.200.3.4', '[2001:db8:1:ffff::1]:443']) {
    assert.equal(await gateway.statusOf('/', forwardedFor(address)), 403, address);
  }
  for (const address of ['10.200.3.128', '2001:db8:2::1']) {
    assert.equal(await gateway.statusOf('/', forwardedFor(address)), 200, address);
  }
});
