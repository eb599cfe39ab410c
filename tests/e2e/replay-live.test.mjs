// A live run and the replay of its own log agree.
import { createHash } from 'node:crypto';
import { absentUpstream, assert, startGateway, startUpstream, test } from './support/index.mjs';
import { replayDecisions } from './support/logs.mjs';

const sha256 = (key) => createHash('sha256').update(key).digest('hex');
const respond = { status: 200 };

test('the replay of a log makes the decisions of the gateway that wrote it', async (t) => {
  const upstream = await startUpstream(t, ({ headers }, response) => {
    response.writeHead(Number(headers['x-status'] ?? 200), { 'x-used': headers['x-used'] ?? '' }).end();
  });
  const slow = (key, more) => ({ rate: '1/h', burst: 4, key, ...more });
  const policy = {
    auth: {
      api_keys: [
        { id: 'one', sha256: sha256('secret-0'), user: 'ann', plan: 'pro', scopes: ['all'] },
        { id: 'two', sha256: sha256('secret-1'), user: 'bob' },
      ],
    },
    limits: {
      header: slow('header:X-Key'),
      mixed: slow(['cookie:session', 'query:q']),
      body: slow('body:email', { burst: 9, cost: { from: 'body:n', default: 2 } }),
      user: slow('user', { plans: { pro: { burst: 7 } } }),
      failures: slow('ip', { refund: ['2xx'] }),
      metered: slow('ip', { burst: 20, settle: 'header:X-Used' }),
      ip: slow('ip', { burst: 12 }),
    },
    routes: [
      { match: '/header', limits: ['header', 'ip'], upstream: upstream.url },
      { match: '/login', limits: ['failures'], upstream: upstream.url },
      { match: '/metered', limits: ['metered'], upstream: upstream.url },
      { match: '/mixed', limits: ['mixed'], respond },
      { match: '/body', limits: ['body'], respond },
      { match: '/user', auth: ['api_key', 'anonymous'], limits: ['user'], respond },
      { match: '/scoped', auth: 'api_key', scopes: ['all'], limits: ['user'], respond },
      { match: '/down', limits: ['ip'], upstream: (await absentUpstream(t)).url },
    ],
  };
  const gateway = await startGateway(t, policy);
  let seed = 7;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  const secret = () => `secret-${below(3)}`;
  const kinds = [
    () => ['/header', { headers: below(4) ? { 'x-key': secret() } : {} }],
    () => [`/mixed?q=${secret()}`, { headers: { cookie: `session=${secret()}` } }],
    () => [
      '/body',
      { method: 'POST', body: JSON.stringify({ email: secret(), n: [0, 1, 3, -1, undefined][below(5)] }) },
    ],
    () => ['/user', { headers: below(4) ? { 'x-api-key': secret() } : {} }],
    () => ['/scoped', { headers: { 'x-api-key': secret() } }],
    () => ['/login', { headers: { 'x-status': below(2) ? 200 : 401 } }],
    () => ['/metered', { headers: { 'x-used': below(7) } }],
    () => ['/down', {}],
    () => ['/nowhere', {}],
  ];
  const remaining = [];
  while (remaining.length < 250) {
    const [path, options] = kinds[below(kinds.length)]();
    const { headers } = await gateway.request(path, { ...options, from: `127.0.0.${1 + below(2)}` });
    remaining.push(headers['x-ratelimit-remaining']);
  }
  const lines = await gateway.logLines(remaining.length);
  assert.doesNotMatch(lines.join('\n'), /secret-/);
  const live = lines.map((line) => JSON.parse(line));
  assert.equal(new Set(live.map(({ outcome }) => outcome)).size, 4);
  assert.ok(live.some(({ refunded }) => refunded) && live.some(({ settled }) => settled));

  const replayed = await replayDecisions(t, policy, lines);
  assert.deepEqual(
    replayed.map(({ outcome }) => outcome),
    live.map(({ outcome }) => outcome),
  );
  for (const [i, decision] of replayed.entries()) {
    if (live[i].limit)
      assert.deepEqual([decision.limit, `${decision.remaining}`], [live[i].limit, remaining[i]], lines[i]);
  }
});
