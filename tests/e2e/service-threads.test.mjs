// Receipts among several workers, each request on a connection of its own.
import { assert, atOnce, tally, test } from './support/index.mjs';
import { startService } from './support/service.mjs';

test('a receipt is used once, whichever workers are asked, and takes effect before its answer', async (t) => {
  const service = await startService(t, { slots: { algorithm: 'concurrency', max: 1 } }, { workers: 4 });
  await atOnce(8, async (key) => {
    for (let round = 0; round < 5; round++) {
      const { status, json } = await service.check({ limit: 'slots', key });
      assert.equal(status, 200);
      const answers = await atOnce(3, () => service.settle({ receipt: json.receipt }));
      assert.deepEqual(tally(answers.map((answer) => answer.status)), { 200: 1, 404: 2 });
    }
  });
});
