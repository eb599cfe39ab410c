import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startOperated } from './support/admin.mjs';
import { bearing, keyEntry } from './support/credentials.mjs';
import { assert, atOnce, temporaryFolder, test, until } from './support/index.mjs';

const auth = { api_keys: [keyEntry('ann-key', { user: 'ann', tenant: 'acme' }), keyEntry('bob-key', { user: 'bob' })] };
const [ann, bob] = [bearing('ann-key'), bearing('bob-key')];
const from = (address) => ({ headers: { 'x-forwarded-for': address } });

test('each kind of ban gives 403, spends nothing, and can be lifted', async (t) => {
  const gateway = await startOperated(t, { auth, limits: { each: { rate: '100/1000h', key: 'user' } } });
  const subjects = [
    ['--user', 'ann'],
    ['--tenant', 'acme'],
    ['--api-key', 'ann-key'],
    ['--limit', 'each', 'ann'],
  ];
  for (const whom of subjects) {
    assert.match((await gateway.cli('ban', ...whom, '--reason', 'abuse')).stdout, /is banned with no end: abuse/);
    assert.deepEqual([await gateway.statusOf('/', ann), await gateway.statusOf('/', bob)], [403, 200]);
    assert.match((await gateway.cli('why', '--user', 'ann')).stdout, /Bans:\n.* is banned/);
    assert.equal((await gateway.cli('ban', ...whom, '--lift')).status, 0);
  }
  assert.equal((await gateway.request('/', ann)).headers['x-ratelimit-remaining'], '99');
  assert.equal((await gateway.logEntries(1))[0].outcome, 'denied');
  await gateway.printed(/set ban of tenant "acme", with no end: abuse\n.*lifted the ban of tenant "acme"/);
});

test('an address ban covers a range or an IPv6 client, for as long as it says', async (t) => {
  const gateway = await startOperated(t, { trusted_proxies: '127.0.0.1' });
  await gateway.cli('ban', '198.51.100.0/24', '--for', '1000000000s');
  await gateway.api('POST', '/api/bans', { ip: '2001:db8::1' });
  await gateway.api('POST', '/api/bans', { ip: '192.0.2.1', for: '200ms' });
  await until(async () => (await gateway.statusOf('/', from('192.0.2.1'))) === 200);
  const addresses = ['198.51.100.9', '::ffff:198.51.100.9', '2001:db8:0:ff::2', '2001:db8:0:100::1', '198.51.101.1'];
  const statuses = await atOnce(addresses.length, (index) => gateway.statusOf('/', from(addresses[index])));
  assert.deepEqual(statuses, [403, 403, 403, 200, 200]);

  const { bans } = JSON.parse((await gateway.cli('ban', '--json')).stdout);
  assert.deepEqual(bans.map(({ subject }) => subject).sort(), ['198.51.100.0/24', '2001:db8::/56']);
  assert.equal((await gateway.api('DELETE', '/api/bans?ip=2001:db8::7')).status, 200);
  const { id } = bans.find(({ subject }) => subject.startsWith('198'));
  assert.match((await gateway.cli('ban', '--id', id, '--lift')).stdout, /Lifted: ip 198.51.100.0\/24/);
  assert.equal(await gateway.statusOf('/', from('198.51.100.9')), 200);
});

test('a limit bans a key that it keeps refusing, on the routes that it covers', async (t) => {
  const gateway = await startOperated(t, {
    workers: 2,
    limits: { login: { rate: '1/h', ban: { after: '3/h', for: '1h' } } },
    routes: [
      { match: '/login', limits: 'login', respond: {} },
      { match: '/*', respond: {} },
    ],
  });
  assert.deepEqual(await gateway.statuses(3, '/login', { from: '127.0.0.2' }), [200, 429, 429]);
  assert.deepEqual(await gateway.statuses(4, '/login'), [200, 429, 429, 429]);
  await gateway.printed(/automatically: set ban of login "127.0.0.1", until .*: refused 3 times/);
  await until(async () => (await gateway.statusOf('/login')) === 403);
  assert.equal(await gateway.statusOf('/other'), 200);
  assert.match((await gateway.cli('ban')).stdout, /^login 127.0.0.1 is banned for another .*automatically.*\n$/);

  await gateway.cli('ban', '--limit', 'login', '127.0.0.1', '--lift');
  assert.equal(await gateway.statusOf('/login'), 429);
});

// Never write this file again: it stands for what users have stored.
test('overrides and bans of every kind load from a file of format 1', async (t) => {
  const state = await temporaryFolder(t);
  await copyFile(new URL('orders-1.state', import.meta.url), join(state, 'state'));
  const names = ['ann', 'bob', 'cy', 'di', 'ed', 'flo'];
  const gateway = await startOperated(t, {
    state_dir: state,
    trusted_proxies: '127.0.0.1',
    auth: { api_keys: names.map((name) => keyEntry(name, { id: `${name}-1`, user: name, tenant: `${name}-inc` })) },
    limits: { each: { rate: '1/h', key: 'user' } },
  });

  assert.deepEqual(await gateway.statuses(3, '/', bearing('ann')), [200, 200, 429]);
  assert.deepEqual(await gateway.statuses(3, '/', bearing('flo')), [200, 200, 200]);
  for (const banned of [...names.slice(1, 5).map((name) => bearing(name)), from('10.1.2.3'), from('2001:db8::5')]) {
    assert.equal(await gateway.statusOf('/', banned), 403);
  }
  assert.equal(await gateway.statusOf('/', from('192.0.2.1')), 200);
  assert.equal((await gateway.api('DELETE', '/api/bans?ip=10.0.0.0/8')).json.subject, '10.0.0.0/8');
  assert.equal((await gateway.api('GET', '/api/why?user=bob')).json.bans[0].reason, '사유');
  assert.doesNotMatch(gateway.stderr, /cannot be read|set aside/);
});

test('overrides and bans survive a restart, and lifted ones stay lifted', async (t) => {
  const state = join(await temporaryFolder(t), 'state');
  const settings = { auth, state_dir: state, limits: { each: { rate: '1/h', key: 'user' } } };
  const first = await startOperated(t, settings);
  await first.api('PUT', '/api/limits/each/keys/ann', { rate: '3/h', for: '2h' });
  await first.api('POST', '/api/bans', { user: 'bob', reason: '사유' });
  await first.api('POST', '/api/bans', { ip: '127.0.0.1' });
  await first.api('DELETE', '/api/bans?ip=127.0.0.1');
  assert.equal(await first.statusOf('/', ann), 200);
  const bans = (await first.api('GET', '/api/bans')).json;
  await first.stop();

  const second = await startOperated(t, settings);
  assert.deepEqual(await second.statuses(3, '/', ann), [200, 200, 429]);
  assert.equal(await second.statusOf('/', bob), 403);
  assert.deepEqual((await second.api('GET', '/api/bans')).json, bans);
});
