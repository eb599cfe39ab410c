import { startOperated } from './support/admin.mjs';
import { assert, atOnce, tally, test, until } from './support/index.mjs';

const from = (address) => ({ headers: { 'x-forwarded-for': address } });

test('a crowd of offenders on several workers is banned, each once', async (t) => {
  const limits = { each: { rate: '0/s', ban: { after: '2/h', for: '1h' } } };
  const gateway = await startOperated(t, { workers: 2, trusted_proxies: '127.0.0.1', limits });
  await until(async () => {
    const [statuses] = await Promise.all([
      atOnce(200, (index) => gateway.statusOf('/', from(`10.0.0.${index}`))),
      gateway.api('GET', '/api/why?ip=10.0.0.1'),
    ]);
    return tally(statuses)[403] === 200;
  });
  assert.equal((await gateway.api('GET', '/api/bans')).json.bans.length, 200);
});

test('overrides that come and go under load admit no more than the largest', async (t) => {
  const gateway = await startOperated(t, { workers: 2, limits: { each: { rate: '1/1000h', burst: 10 } } });
  const statuses = [];
  let running = true;
  const load = atOnce(4, async () => {
    while (running) statuses.push(await gateway.statusOf('/'));
  });
  for (let round = 0; round < 20; round++) {
    await gateway.api('PUT', '/api/limits/each/keys/127.0.0.1', { burst: 30 });
    await gateway.api('POST', '/api/reload');
    await gateway.api('DELETE', '/api/limits/each/overrides/127.0.0.1');
  }
  await gateway.api('PUT', '/api/limits/each/keys/127.0.0.1', { burst: 30 });
  await until(() => tally(statuses)[200] >= 30);
  running = false;
  await load;
  assert.equal(await gateway.statusOf('/'), 429);
  assert.deepEqual(tally(statuses), { 200: 30, 429: statuses.length - 30 });
});
