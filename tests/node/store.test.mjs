import { rateLimit } from 'express-rate-limit';
import { HeadgateStore } from 'headgate';
import { assert, forwardedFor, startApp, test, until } from './support.mjs';

const windowMs = 365 * 86_400_000;

test('the store counts, uncounts and forgets hits', async () => {
  const store = new HeadgateStore();
  await assert.rejects(store.increment('ann'), /init/);
  store.init({ windowMs });
  await store.decrement('ann');
  assert.equal(await store.get('ann'), undefined);
  const first = await store.increment('ann');
  assert.equal(first.totalHits, 1);
  assert.ok(first.resetTime > Date.now() && first.resetTime <= Date.now() + windowMs);
  assert.equal((await store.increment('ann')).totalHits, 2);
  await store.decrement('ann');
  assert.equal((await store.get('ann')).totalHits, 1);
  await store.resetKey('ann');
  assert.equal((await store.increment('ann')).totalHits, 1);
});

test('a window ends', async () => {
  const store = new HeadgateStore();
  store.init({ windowMs: 50 });
  await until(async () => (await store.increment('ann')).totalHits > 1);
  await until(async () => (await store.increment('ann')).totalHits === 1);
});

test('express-rate-limit limits with it, and has no complaint', async (t) => {
  const complaints = [];
  const logger = { error: (error) => complaints.push(error), warn: (error) => complaints.push(error) };
  const limits = [async () => 2, 9].map((limit) => rateLimit({ windowMs, limit, logger, store: new HeadgateStore() }));
  const app = await startApp(t, limits);
  assert.deepEqual(await app.statuses(3), [200, 200, 429]);
  assert.equal(await app.statusOf('/', forwardedFor('2001:db8::1')), 200);
  assert.deepEqual(complaints, []);
});

test('uncounting a refused request lets no other in', async (t) => {
  const app = await startApp(
    t,
    rateLimit({ windowMs, limit: 1, skipFailedRequests: true, store: new HeadgateStore() }),
  );
  assert.deepEqual(await app.statuses(2, '/400'), [400, 400]);
  assert.deepEqual(await app.statuses(4), [200, 429, 429, 429]);
});
