// `refund` and `settle` in memory, their faults, and the example that uses them.
import { join } from 'node:path';
import { bearing, keyEntry } from './support/credentials.mjs';
import { assert, root, runHeadgate, startHeadgate, startUpstream, temporaryFolder, test } from './support/index.mjs';
import { testSettlement } from './support/settlement.mjs';

testSettlement('memory', () => ({}));

test('a wrong refund or settle is named', async (t) => {
  const limits = {
    a: { rate: '1/s', refund: ['2x', 700] },
    b: { rate: '1/s', settle: 'json:$.usage' },
    c: { algorithm: 'concurrency', max: 1, refund: 200 },
  };
  const policy = { limits, routes: [{ match: '/*', respond: { status: 200 } }] };
  const { status, stderr } = await runHeadgate(t, ['check', 'policy.yaml'], { policy });
  assert.equal(status, 2);
  for (const named of [/"2x"/, /"700"/, /json:DOTTED\.PATH/, /slot returns/]) assert.match(stderr, named);
});

test('language-model: a tenant pays for the tokens that its streams used', async (t) => {
  const upstream = await startUpstream(t, ({ body }, response) => {
    const { used, status = 200 } = JSON.parse(body);
    response.writeHead(status, { 'content-type': 'text/event-stream' }).write('data: {"usage": null}\n\n');
    response.end(`data: {"usage": {"total_tokens": ${used}}}\n\ndata: [DONE]\n\n`);
  });
  const folder = await temporaryFolder(t, {
    keys: JSON.stringify([keyEntry('secret', { id: 'one', tenant: 'acme' })]),
  });
  const env = { LISTEN: '127.0.0.1:0', UPSTREAM: upstream.url, API_KEYS: join(folder, 'keys') };
  const gateway = await startHeadgate(t, ['run', join(root, 'examples/language-model.yaml')], { env });
  async function ask(body) {
    const options = { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
    const { status, headers } = await gateway.request('/v1/chat/completions', bearing('secret', options));
    return status === 429 ? headers['x-ratelimit-remaining'] : status;
  }

  assert.equal(await ask({ max_tokens: 900_000, used: 250_000 }), 200);
  assert.equal(await ask({ max_tokens: 700_000, used: 1, status: 500 }), 500);
  assert.equal(await ask({ max_tokens: 750_001 }), '750000');
  assert.equal(await ask({ used: 800_000 }), 200);
  assert.equal(await ask({ max_tokens: 1 }), '0');
});
