import { startOperated } from './support/admin.mjs';
import { assert, atOnce, tally } from './support/index.mjs';
import { scrape, stats } from './support/metrics.mjs';
import { testOnce } from './support/redis.mjs';

testOnce('nothing is lost or counted twice while scrapes and reloads run beside the workers', async (t) => {
  const gateway = await startOperated(t, { workers: 2, limits: { each: { rate: '1/1000h', burst: 20 } } });
  const statuses = [];
  let running = true;
  const load = atOnce(4, async () => {
    while (running) statuses.push(await gateway.statusOf('/'));
  });
  for (let round = 0; round < 10 || statuses.length < 100; round++) {
    await Promise.all([gateway.api('POST', '/api/reload'), scrape(gateway), stats(gateway)]);
  }
  running = false;
  await load;
  const { allowed, limited } = (await scrape(gateway)).by('requests_total', 'route="api"');
  assert.deepEqual({ 200: allowed, 429: limited }, tally(statuses));
  assert.equal((await stats(gateway)).retries.early, limited - 1);
});
