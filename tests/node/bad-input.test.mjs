import * as headgate from 'headgate';
import { oddValues } from './odd-values.mjs';
import { assert, runScript, test } from './support.mjs';

const { HeadgateStore, configure, consumeToken, createLimiter, rateLimit, tokenBucketMiddleware } = headgate;

/** Anything may be thrown, so long as it is an Error and the process lives. */
async function attempt(action) {
  try {
    await action();
  } catch (error) {
    assert.ok(error instanceof Error);
  }
}

test('a wrong option throws at set-up, and is named', () => {
  const bucket = { capacity: 20, refillPerSec: 5 };
  const faults = [
    [tokenBucketMiddleware, undefined, /tokenBucketMiddleware: capacity is missing/],
    [tokenBucketMiddleware, { capacity: 20 }, /refillPerSec is missing/],
    [tokenBucketMiddleware, { ...bucket, capacity: '20' }, /capacity must be a whole number from 1 up, not '20'/],
    [tokenBucketMiddleware, { ...bucket, capacity: 0 }, /capacity must be/],
    [tokenBucketMiddleware, { ...bucket, refillPerSec: -1 }, /refillPerSec must be/],
    [tokenBucketMiddleware, { ...bucket, refillPerSec: NaN }, /refillPerSec must be/],
    [tokenBucketMiddleware, { ...bucket, refillPerSec: 5e-324 }, /refillPerSec must be/],
    [tokenBucketMiddleware, { ...bucket, refillPerSec: 1e-9 }, /capacity and refillPerSec: .*100 years/],
    [tokenBucketMiddleware, { ...bucket, keyResolver: 'ip' }, /keyResolver must be a function/],
    [tokenBucketMiddleware, { ...bucket, refillpersec: 1 }, /refillpersec is not an option; use refillPerSec/],
    [rateLimit, '5/s', /the options must be an object/],
    [rateLimit, {}, /rate: token_bucket needs a rate/],
    [rateLimit, { windowMs: 1000 }, /windowMs is not an option; use rate/],
    [rateLimit, { rate: '5/fortnight' }, /rate: "fortnight" is not a unit/],
    [rateLimit, { rate: '5/s', algorithm: 'gcra' }, /algorithm: "gcra" is not an algorithm/],
    [rateLimit, { rate: '5/s', queue: 1 }, /queue: queue needs/],
    [rateLimit, { rate: '5/day', timezone: 'Mars/Olympus' }, /timezone: /],
    [rateLimit, { rate: '5/s', timezone: 'UTC' }, /timezone: it needs a fixed_window/],
    [rateLimit, { rate: '5/s', name: 'a\r\nSet-Cookie: b' }, /name: use 1 to 64 printable/],
    [rateLimit, { rate: '5/s', refund: ['2x'] }, /refund must be/],
    [rateLimit, { rate: '5/s', redis: 'redis://user:secret@host' }, /redis must be an ioredis(?!.*secret)/],
    [rateLimit, { rate: '5/s', limits: [{ rate: '1/s' }] }, /rate belongs inside each of limits/],
    [rateLimit, { limits: [{ rate: '1/s' }, { burst: 1 }] }, /limits\[1\]: rate: /],
    [rateLimit, { limits: [] }, /limits must be/],
    [createLimiter, { rate: '5/s', memoryBytes: 1 }, /memoryBytes must be/],
    [configure, { redis: { client: {} } }, /configure: redis: client must be/],
  ];
  for (const [create, options, message] of faults) assert.throws(() => create(options), message);
});

test('a wrong key or cost throws, and spends nothing', () => {
  const limiter = createLimiter({ rate: '1/h' });
  for (const key of [undefined, null, {}, NaN, true, [], ['a', undefined], Symbol('s')]) {
    assert.throws(() => limiter.take(key), /a key must be/);
  }
  for (const cost of [-1, 0.5, NaN, Infinity, '1', null]) assert.throws(() => limiter.take('a', cost), /cost must be/);
  assert.equal(limiter.take('a').allowed, true);
});

test('no value, anywhere in the interface, does worse than throw', async () => {
  const names = 'rate burst algorithm queue max timezone name ipv6Prefix memoryBytes sync redis perProcess key'
    .concat(' cost refund status limits capacity refillPerSec')
    .split(' ');
  const limiter = createLimiter({ rate: '5/s' });
  const store = new HeadgateStore();
  store.init({ windowMs: 1000 });
  const response = { setHeader() {}, getHeader() {}, end() {} };
  for (const value of oddValues()) {
    for (const name of names) {
      await attempt(() => void rateLimit({ rate: '5/s', [name]: value }));
      await attempt(() => consumeToken({ key: 'k', capacity: 1, refillPerSec: 1, [name]: value }));
      await attempt(() => limiter.setLimit({ [name]: value }));
    }
    for (const create of [createLimiter, rateLimit, tokenBucketMiddleware, consumeToken, configure]) {
      await attempt(() => create(value));
    }
    for (const method of ['take', 'reserve', 'peek', 'reset']) {
      await attempt(() => limiter[method](value));
      await attempt(() => limiter[method]([value, value], value));
      await attempt(() => limiter[method]('k', value));
    }
    await attempt(() => limiter.reserve(Math.random()).settle(value));
    for (const method of ['increment', 'decrement', 'get', 'resetKey']) await attempt(() => store[method](value));
    await attempt(() => new HeadgateStore().init({ windowMs: value }));
    for (const name of ['key', 'cost']) {
      await attempt(() => rateLimit({ rate: '5/s', [name]: () => value })({ ip: value }, response, () => {}));
    }
  }
  assert.equal(createLimiter({ rate: '1/h' }).take('k').allowed, true);
});

test("a 'trust proxy' that makes req.ip the wrong key gets one warning", async () => {
  const { stderr } = await runScript(`
    const server = require('express')().use(require('headgate').rateLimit({ rate: '9/s' })).listen(0, '127.0.0.1');
    const send = () => fetch('http://127.0.0.1:' + server.address().port, { headers: { 'x-forwarded-for': '10.0.0.1' } });
    server.on('listening', () => send().then(send).then(() => { server.close(); server.closeAllConnections(); }));`);
  assert.equal(stderr.match(/'trust proxy' is false/g).length, 1);
});
