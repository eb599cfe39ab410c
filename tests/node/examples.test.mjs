import { assert, atOnce, forwardedFor, startServer, tally, test } from './support.mjs';

test('the Fastify recipe limits each client behind its proxy', async (t) => {
  const app = await startServer(t, ['examples/node/fastify.mjs']);
  assert.equal((await app.request()).headers['x-ratelimit-remaining'], '2');
  assert.deepEqual(await app.statuses(3), [200, 200, 429]);
  assert.equal(JSON.parse((await app.request()).body).message, 'Too many requests');
  assert.equal(await app.statusOf('/', forwardedFor('203.0.113.9')), 200);
});

test('the prom-client example counts each outcome', async (t) => {
  const app = await startServer(t, ['examples/node/metrics.mjs']);
  const counts = tally(await atOnce(12, () => app.statusOf()));
  const { body } = await app.request('/metrics');
  assert.match(body, new RegExp(`{limit="api",outcome="allowed"} ${counts[200]}\n`));
  assert.match(body, new RegExp(`{limit="api",outcome="limited"} ${counts[429]}\n`));
});
