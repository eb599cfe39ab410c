import { startOperated } from './support/admin.mjs';
import { bearing, keyEntry, signToken } from './support/credentials.mjs';
import { assert, tally, test, until } from './support/index.mjs';

const auth = {
  api_keys: [
    keyEntry('ann-key', { user: 'ann', tenant: 'acme' }),
    keyEntry('bob-key', { user: 'bob', tenant: 'initech', plan: 'staff' }),
  ],
};
const [ann, bob] = [bearing('ann-key'), bearing('bob-key')];

test('a customer is refused: why says so, an override lifts the limit, and nothing is refilled', async (t) => {
  const gateway = await startOperated(t, {
    workers: 2,
    auth,
    tenants: { acme: 'pro' },
    limits: {
      'per-user': { rate: '1/h', key: 'user', plans: { pro: '3/h' } },
      'per-address': { rate: '1/h', burst: 100, key: ['ip', 'route'] },
      session: { rate: '100/h', key: 'cookie:id' },
    },
  });
  assert.deepEqual(tally(await gateway.statuses(8, '/', ann)), { 200: 3, 429: 5 });

  const why = await gateway.cli('why', '--user', 'ann');
  assert.match(why.stdout, /^user ann, tenant acme, api_key ann-key, plan pro, ip 127.0.0.1\n/);
  assert.match(why.stdout, /per-user: 5 times, last /);
  assert.match(
    why.stdout,
    /per-user \[ann\]: 0 of 3 left; REFUSING for (20m|19m\d+s);.*\n +rule: 3\/h, burst 3, plan pro/,
  );
  assert.match(why.stdout, /per-address \[127.0.0.1 \/ api\]: 97 of 100 left/);
  assert.match(why.stdout, /not known here.*\n {2}session, by cookie:id: 100\/h/);

  const set = await gateway.cli('key set', 'per-user', 'ann', '--rate', '5/h', '--for', '2h', '--reason', 'ticket 7');
  assert.match(set.stdout, /2 of 5 left[^]*override: 5\/h, for another (2h|1h59m): ticket 7/);
  assert.deepEqual(await gateway.statuses(3, '/', ann), [200, 200, 429]);
  await gateway.printed(/admin at 127.0.0.1: set override of per-user "ann", rate 5\/h, until 20\S+Z: ticket 7/);
  assert.match((await gateway.cli('key list')).stdout, /^per-user ann: 5\/h, for another/);

  await gateway.reload();
  const { limits, refusals } = JSON.parse((await gateway.cli('why', '--api-key', 'ann-key', '--json')).stdout);
  assert.deepEqual([limits[0].capacity, limits[0].remaining, limits[0].override.rate], [5, 0, '5/h']);
  assert.deepEqual([refusals.length, refusals[0].count], [1, 6]);

  assert.match((await gateway.cli('key unset', 'per-user', 'ann')).stdout, /0 of 3 left/);
  assert.equal(await gateway.statusOf('/', ann), 429);
  assert.equal((await gateway.cli('key unset', 'per-user', 'ann')).status, 2);
});

test('why learns the plan of a token from its refusal', async (t) => {
  const secret = 'a secret of at least thirty-two bytes';
  const gateway = await startOperated(t, {
    auth: { jwt: { secret } },
    limits: { each: { rate: '1/h', key: 'tenant', plans: { pro: '2/h' } } },
    routes: [{ match: '/*', auth: 'jwt', limits: 'each', ip: { deny: '10.0.0.0/8' }, respond: {} }],
  });
  assert.match((await gateway.cli('why', '--user', 'cy')).stdout, /no plan is known[^]*no refusal/);
  await gateway.statuses(3, '/', bearing(await signToken(secret, { sub: 'cy', tenant: 'acme', plan: 'pro' })));
  const { json } = await gateway.api('GET', '/api/why?user=cy');
  assert.deepEqual([json.tenant, json.plan, json.limits[0].key, json.limits[0].capacity], ['acme', 'pro', 'acme', 2]);
  assert.deepEqual((await gateway.api('GET', '/api/why?ip=10.1.1.1')).json.deniedOn, ['/*']);
});

for (const [algorithm, rate] of Object.entries({
  token_bucket: '5/1000h',
  fixed_window: '5/30000day',
  sliding_log: '5/1000h',
  sliding_window: '5/10000day',
})) {
  test(`${algorithm}: a look spends nothing, a credit gives back that much, and a reset all`, async (t) => {
    const gateway = await startOperated(t, { limits: { each: { rate, algorithm } } });
    const remainingAfter = async (method, body) =>
      (await gateway.api(method, '/api/limits/each/keys/127.0.0.1', body)).json.remaining;
    assert.deepEqual([await remainingAfter('GET'), await remainingAfter('POST', { credit: 3 })], [5, 5]);
    assert.deepEqual(tally(await gateway.statuses(6)), { 200: 5, 429: 1 });
    assert.match((await gateway.cli('key credit', 'each', '127.0.0.1', '2')).stdout, /2 of 5 left/);
    assert.deepEqual(await gateway.statuses(3), [200, 200, 429]);
    assert.equal(await remainingAfter('POST', { credit: 1000 }), 5);
    await gateway.statuses(5);
    assert.equal(await remainingAfter('DELETE'), 5);
    assert.deepEqual(tally(await gateway.statuses(6)), { 200: 5, 429: 1 });
    await gateway.printed(/credited 2 to each "127.0.0.1"[^]*reset each "127.0.0.1"/);
  });
}

test('keys with slashes, spaces and any script work, and private ones are never written', async (t) => {
  const gateway = await startOperated(t, { limits: { pair: { rate: '1/h', key: ['query:a', 'query:b'] } } });
  const values = ['sec/ret one+%', '김 철수/..?#'];
  const path = `/?${new URLSearchParams({ a: values[0], b: values[1] })}`;
  assert.deepEqual(await gateway.statuses(2, path), [200, 429]);
  const { json } = await gateway.api('GET', `/api/limits/PAIR/keys/${values.map(encodeURIComponent).join('/')}`);
  assert.equal(json.remaining, 0);
  assert.match(json.key, /^#\w{12} \/ #\w{12}$/);
  assert.equal((await gateway.cli('key reset', 'pair', ...values)).status, 0);
  assert.equal((await gateway.cli('key set', 'pair', ...values, '--burst', '2')).status, 0);
  assert.deepEqual(await gateway.statuses(3, path), [200, 200, 429]);
  assert.match((await gateway.cli('key show', 'pair', 'a', 'b', 'c')).stderr, /has 2 values/);
  assert.doesNotMatch(gateway.stderr + (await gateway.api('GET', '/api/overrides')).body, /sec\/ret|철수/);
});

test('a key is found in any spelling that a request could have', async (t) => {
  const key = ['global', 'host', 'method', 'path', 'param:id', 'body:email', 'route', 'ip'];
  const gateway = await startOperated(t, {
    trusted_proxies: '127.0.0.1',
    limits: {
      all: { rate: '1/h', key },
      system: { rate: '7/h', key: 'global' },
      who: { rate: '4/h', key: 'header:X' },
    },
    routes: [{ name: 'Orders', match: '/u/{id}', limits: ['all', 'system', 'who'], respond: {} }],
  });
  const headers = { host: 'a.example', 'x-forwarded-for': '2001:db8::1' };
  assert.equal(await gateway.statusOf('/u/ann', { headers, body: '{"email": "a@b"}' }), 200);
  const values = ['A.example:80', 'POST', '/U/Ann/', 'ANN', ' A@B', 'orders', '2001:db8:0:ff::/64'];
  assert.match(
    (await gateway.cli('key show', 'all', ...values)).stdout,
    /^all \[global \/ a.example \/ post \/ \/u\/ann \/ ann \/ #\w+ \/ Orders \/ 2001:db8::\/56\]: 0 of 1 left/,
  );
  assert.match((await gateway.cli('key show', 'system')).stdout, /6 of 7 left/);
  assert.match((await gateway.cli('key show', 'who', '--ip', '2001:db8::2')).stdout, /no header:X, from .*3 of 4 left/);
});

test('an override can free a key, bind an unlimited plan, and expire', async (t) => {
  const gateway = await startOperated(t, {
    auth,
    limits: { each: { rate: '1/h', key: 'user', plans: { staff: 'unlimited' } } },
  });
  await gateway.api('PUT', '/api/limits/each/keys/bob', { rate: '2/h' });
  assert.deepEqual(await gateway.statuses(3, '/', bob), [200, 200, 429]);
  assert.deepEqual(await gateway.statuses(2, '/', ann), [200, 429]);
  await gateway.cli('key set', 'each', 'ann', '--unlimited');
  assert.deepEqual(await gateway.statuses(3, '/', ann), [200, 200, 200]);
  await gateway.api('PUT', '/api/limits/each/keys/ann', { unlimited: true, for: '200ms' });
  await until(async () => (await gateway.statusOf('/', ann)) === 429);
  assert.deepEqual(
    (await gateway.api('GET', '/api/overrides')).json.overrides.map(({ subject }) => subject),
    ['bob'],
  );
});
