// Slots that two workers share.
import { assert, atOnce, startPoolProxy, startUpstream, tally, test } from './support/index.mjs';

for (const most of [3, 'auto']) {
  test(`two workers hand slots to each other and lose none, with max_concurrency ${most}`, async (t) => {
    let [inFlight, peak] = [0, 0];
    const upstream = await startUpstream(t, (_, response) => {
      peak = Math.max(peak, ++inFlight);
      setTimeout(() => {
        inFlight--;
        response.end();
      }, 3);
    });
    const pool = { servers: upstream.url, max_concurrency: most, max_wait: '1h' };
    const gateway = await startPoolProxy(t, pool, { workers: 2 });
    const statuses = await atOnce(30, () => gateway.statuses(10));
    assert.deepEqual(tally(statuses.flat()), { 200: 300 });
    assert.ok(most === 'auto' || peak <= most, `${peak} were in flight`);
  });
}
