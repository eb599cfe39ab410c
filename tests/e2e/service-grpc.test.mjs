// Envoy's rate limit service, through gRPC's own client.
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { assert, cleanUp, connectHttp2, http2Response, sleep, test } from './support/index.mjs';
import { startService } from './support/service.mjs';

const schema = fileURLToPath(new URL('support/ratelimit.proto', import.meta.url));
const definition = loadSync(schema, { enums: String, longs: Number, defaults: true });
const { RateLimitService } = grpc.loadPackageDefinition(definition).envoy.service.ratelimit.v3;
const { path: PATH, requestSerialize } = RateLimitService.service.ShouldRateLimit;

const limits = {
  login: { rate: '2/15min', key: 'ip' },
  user: { rate: '10/h', key: 'user', exempt: ['monitor'] },
  trial: { rate: '0/h', key: 'global', shadow: true },
};
const descriptors = [
  { domain: 'edge', match: ['remote_address', 'path=/login'], limit: 'login' },
  { domain: 'edge', match: ['user'], limit: 'user' },
  { domain: 'edge', match: ['trial'], limit: 'trial' },
];
const about = (entries, more) => ({
  entries: Object.entries(entries).map(([key, value]) => ({ key, value })),
  ...more,
});

async function startGrpc(t, token) {
  const service = await startService(t, limits, { service: { grpc: '127.0.0.1:0', descriptors, token } });
  const client = new RateLimitService(`127.0.0.1:${service.port}`, grpc.credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
  });
  cleanUp(t, () => client.close());
  const call = promisify(client.shouldRateLimit).bind(client);
  const callRaw = promisify(client.makeUnaryRequest).bind(client);
  return Object.assign(service, {
    ask: (list, more, metadata = new grpc.Metadata()) => call({ domain: 'edge', descriptors: list, ...more }, metadata),
    askRaw: (path, text) =>
      callRaw(
        path,
        (bytes) => bytes,
        (bytes) => [...bytes],
        Buffer.from(text, 'latin1'),
      ),
  });
}

const summary = ({ statuses }) => statuses.map(({ code, limitRemaining }) => `${code} ${limitRemaining}`);

test('descriptors are charged to their limits, all or none', async (t) => {
  const { ask } = await startGrpc(t);
  const login = about({ remote_address: '203.0.113.9', path: '/login' });
  const ann = about({ user: 'ann' });
  const first = await ask([about({ other: 'x' }), login, about({ user: 'monitor' }), about({ trial: 'x' }), ann]);
  assert.equal(first.overallCode, 'OK');
  assert.deepEqual(summary(first), ['OK 0', 'OK 1', 'OK 4294967295', 'OK 4294967295', 'OK 9']);
  assert.equal(first.statuses[0].currentLimit, null);
  assert.deepEqual(first.statuses[1].currentLimit, { requestsPerUnit: 8, unit: 'HOUR', name: 'login' });
  assert.equal(first.statuses[1].durationUntilReset.seconds, 450);

  await ask([login]);
  const refused = await ask([ann, login]);
  assert.equal(refused.overallCode, 'OVER_LIMIT');
  assert.deepEqual(summary(refused), ['OK 9', 'OVER_LIMIT 0']);
  const wait = String(refused.statuses[1].durationUntilReset.seconds);
  assert.deepEqual(refused.responseHeadersToAdd, [{ key: 'retry-after', value: wait }]);

  const unmatched = [
    about({ path: '/login', remote_address: '203.0.113.9' }),
    about({ remote_address: '203.0.113.9' }),
  ];
  assert.deepEqual(summary(await ask(unmatched)), ['OK 0', 'OK 0']);
  assert.deepEqual(summary(await ask([login], { domain: 'other' })), ['OK 0']);
  assert.deepEqual(summary(await ask([about({ user: 'ann\0x' }), about({ user: '' })])), ['OK 9', 'OK 9']);
});

test('hits_addend sets the cost, and an override the rate', async (t) => {
  const { ask } = await startGrpc(t);
  const ann = (more) => [about({ user: 'ann' }, more)];
  assert.deepEqual(summary(await ask(ann(), { hitsAddend: 3 })), ['OK 7']);
  assert.deepEqual(summary(await ask(ann({ hitsAddend: { value: 2 } }), { hitsAddend: 3 })), ['OK 5']);
  assert.deepEqual(summary(await ask(ann({ hitsAddend: {} }))), ['OK 5']);
  const overridden = await ask(ann({ limit: { requestsPerUnit: 100, unit: 'WEEK' } }));
  assert.deepEqual(summary(overridden), ['OK 94']);
  assert.deepEqual(overridden.statuses[0].currentLimit, { requestsPerUnit: 100, unit: 'WEEK', name: 'user' });
});

test('bad calls get a status that says why, and charge nothing', async (t) => {
  const service = await startGrpc(t);
  const { ask, askRaw } = service;
  const ann = about({ user: 'ann' });
  const bob = (more) => about({ user: 'bob' }, more);
  const cases = [
    [() => ask([ann], { domain: '' }), 3, /domain/],
    [() => ask([]), 3, /descriptors/],
    [() => ask(Array(33).fill(ann)), 3, /descriptors/],
    [() => ask([ann, bob({ hitsAddend: { value: '18446744073709551615' } })]), 3, /cost is at most/],
    [() => ask([ann, bob({ isNegativeHits: true })]), 3, /negative/],
    [() => ask([ann, bob({ limit: { requestsPerUnit: 5 } })]), 3, /unit/],
    [() => ask([ann, about({ remote_address: 'é', path: '/login' })]), 3, /address/],
    [() => ask([ann, about({ user: 'u'.repeat(2_200_000) })]), 8, /at most 32768 bytes/],
    [() => askRaw(PATH, '\x12\xff\xff\xff\x7f'), 3, /protobuf/],
    [() => askRaw('/pb.lyft.ratelimit.RateLimitService/ShouldRateLimit', ''), 12, /v3/],
  ];
  for (const [call, code, details] of cases) await assert.rejects(call, { code, details });
  assert.equal(await service.statusOf(PATH), 415);

  const session = connectHttp2(t, service);
  const message = requestSerialize({ domain: 'edge', descriptors: [ann] });
  async function statusOfPieces(prefix, ...rest) {
    const stream = session.request({ ':path': PATH, ':method': 'POST', 'content-type': 'application/grpc' });
    const response = http2Response(stream);
    for (const piece of [Buffer.from(prefix), ...rest]) await sleep(5, stream.write(piece));
    stream.end();
    const { headers, trailers } = await response;
    return headers['grpc-status'] ?? trailers['grpc-status'];
  }
  assert.equal(await statusOfPieces([0, 255, 255, 255, 255], message), '3');
  assert.equal(await statusOfPieces([1, 0, 0, 0, message.length], message), '12');
  assert.equal(
    await statusOfPieces([0, 0, 0], Buffer.from([0, message.length]), message.subarray(0, 4), message.subarray(4)),
    '0',
  );
  assert.deepEqual(summary(await ask([ann])), ['OK 8']);
});

test('a long path or header cannot fail the call, which would make Envoy admit the request', async (t) => {
  const { ask } = await startGrpc(t);
  const login = about({ remote_address: '203.0.113.9', path: '/login' });
  const user = (length, last) => about({ user: last.padStart(length, 'u') });
  assert.deepEqual(summary(await ask([login, user(30_000, 'a')])), ['OK 1', 'OK 9']);
  assert.deepEqual(summary(await ask([user(30_000, 'a')])), ['OK 8']);
  assert.deepEqual(summary(await ask([user(30_000, 'b')])), ['OK 9']);
  for (const length of [40_000, 500_000]) {
    assert.equal((await ask([login, user(length, 'a')])).overallCode, 'OVER_LIMIT');
  }
  assert.deepEqual(summary(await ask([login])), ['OK 0']);
});

test('the health check is open, and the rest needs the token', async (t) => {
  const { ask, askRaw } = await startGrpc(t, 'sesame');
  const health = (name) => askRaw('/grpc.health.v1.Health/Check', `\n${String.fromCharCode(name.length)}${name}`);
  assert.deepEqual(
    [await health(''), await health('ratelimit')],
    [
      [8, 1],
      [8, 1],
    ],
  );
  await assert.rejects(health('other'), { code: 5 });
  await assert.rejects(ask([about({ user: 'ann' })]), { code: 16 });
  const metadata = new grpc.Metadata();
  metadata.set('authorization', 'Bearer sesame');
  assert.deepEqual(summary(await ask([about({ user: 'ann' })], {}, metadata)), ['OK 9']);
});
