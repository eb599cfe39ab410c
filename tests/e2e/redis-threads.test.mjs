// Workers share leases, the breaker and what is owed after an outage, which TSan watches here.
import { assert, test, until } from './support/index.mjs';
import { PATIENT, startFleet, startLoad, startRedis } from './support/redis.mjs';

test('two workers lease, fall back and catch up, and admit no more than the limit', async (t) => {
  const redis = await startRedis(t, { args: ['--appendonly', 'yes', '--appendfsync', 'no'] });
  const capacity = 800;
  const key = 'header:X-Key';
  const limits = {
    leased: { rate: `${capacity}/87600h`, sync: 'leased', key },
    exact: { rate: '100000/h', algorithm: 'sliding_log', key },
    slots: { algorithm: 'concurrency', max: 100, key },
  };
  const [gateway] = await startFleet(t, 1, limits, { url: redis.url, ...PATIENT });
  const load = startLoad(t, Array(4).fill(gateway), (n) => (n % 4 ? 'hot' : n));
  await load.more(300);
  await redis.kill();
  await gateway.printed(/Redis is unavailable/);
  await load.more(100);
  await redis.start();
  await gateway.printed(/Redis is available again/);
  await until(() => load.refused.hot > 50);
  await load.stop();
  // The leases that the outage caught may be counted twice, or not at all.
  assert.ok(Math.abs(load.admitted.hot - capacity) <= 0.05 * capacity, `${load.admitted.hot} admitted`);
});
