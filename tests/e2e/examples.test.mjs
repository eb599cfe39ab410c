// The policies in examples/ that show limits alone, run as they stand.
import { join } from 'node:path';
import { assert, connect, get, root, sleep, startHeadgate, startUpstream, tally, test } from './support/index.mjs';

async function startExample(t, name) {
  const env = { LISTEN: '127.0.0.1:0', UPSTREAM: (await startUpstream(t)).url };
  return startHeadgate(t, ['run', join(root, 'examples', `${name}.yaml`)], { env });
}

test('burst: twenty pass at once, then no more than five a second', async (t) => {
  const gateway = await startExample(t, 'burst');
  const startMs = performance.now();
  const client = (await connect(t, gateway)).send(get().repeat(200));
  const statuses = [];
  while (statuses.length < 200) statuses.push((await client.readMessage()).status);

  assert.deepEqual(tally(statuses.slice(0, 20)), { 200: 20 });
  assert.ok(tally(statuses)[200] <= 20 + (5 * (performance.now() - startMs)) / 1000);
  assert.equal(await gateway.statusOf('/', { from: '127.0.0.2' }), 200);
});

test('whole-system: every client is under one limit of ten thousand a second', async (t) => {
  const gateway = await startExample(t, 'whole-system');
  for (const from of ['127.0.0.2', '127.0.0.3']) {
    const { body, headers } = await gateway.request('/anything', { from });
    assert.deepEqual([body, headers['ratelimit-policy']], ['ok', '"system";q=10000;w=1']);
  }
});

test('address-and-endpoint: ten a minute for each pair', async (t) => {
  const gateway = await startExample(t, 'address-and-endpoint');
  const leftInMinuteMs = 60_000 - (Date.now() % 60_000);
  if (leftInMinuteMs < 5000) await sleep(leftInMinuteMs + 100);

  assert.deepEqual(tally(await gateway.statuses(10, '/orders/1')), { 200: 10 });
  assert.equal(await gateway.statusOf('/orders/2'), 429);
  assert.equal(await gateway.statusOf('/products'), 200);
  assert.equal(await gateway.statusOf('/orders/1', { from: '127.0.0.2' }), 200);
});
