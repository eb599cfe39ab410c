// The RESP listener, with real Redis clients and byte by byte.
import { once } from 'node:events';
import IORedis from 'ioredis';
import { createClient } from 'redis';
import {
  assert,
  atOnce,
  cleanUp,
  connect,
  makeSiteCertificate,
  output,
  sleep,
  test,
  tlsSetting,
} from './support/index.mjs';
import { startRedis } from './support/redis.mjs';
import { command, postJson, startService } from './support/service.mjs';

const resp = '127.0.0.1:0';
const startResp = (t, limits = {}, service = {}, settings = {}) =>
  startService(t, limits, { service: { resp, ...service }, ...settings });

function connectIoredis(t, { port }, options) {
  const client = new IORedis({ host: '127.0.0.1', port, retryStrategy: null, ...options });
  cleanUp(t, () => client.disconnect());
  return client;
}

test('redis-cli, ioredis and node-redis log in and throttle', async (t) => {
  const service = await startResp(t, {}, { token: 'sesame' });
  const cli = (...options) => ['-p', service.port, '--no-auth-warning', '-a', 'sesame', ...options];
  assert.equal(await output('redis-cli', cli('CL.THROTTLE', 'one', 15, 30, 60)), '0\n16\n15\n-1\n2\n');
  assert.equal(
    await output('redis-cli', cli('-3'), { input: 'cl.throttle two 15 30 60\nping\n' }),
    '0\n16\n15\n-1\n2\nPONG\n',
  );

  const io = connectIoredis(t, service, { password: 'sesame', connectionName: 'app' });
  assert.deepEqual(await io.call('CL.THROTTLE', 'three', 15, 30, 60), [0, 16, 15, -1, 2]);
  for (const RESP of [2, 3]) {
    const client = await createClient({ url: `redis://default:sesame@127.0.0.1:${service.port}`, RESP }).connect();
    try {
      assert.deepEqual(await client.sendCommand(['CL.THROTTLE', `node${RESP}`, '15', '30', '60']), [0, 16, 15, -1, 2]);
    } finally {
      await client.quit();
    }
  }

  const stranger = await connect(t, service);
  stranger.send(
    command('CL.THROTTLE', 'k', 0, 1, 60),
    command('HELLO', 3),
    command('AUTH', 'x'),
    command('HELLO', 4),
    'QUIT\r\n',
  );
  assert.match(await stranger.readToEnd(), /^-NOAUTH.*\r\n-NOAUTH.*\r\n-WRONGPASS.*\r\n-NOPROTO.*\r\n\+OK\r\n$/);
});

for (const store of ['memory', 'redis']) {
  test(`pipelined commands are answered in order, and exactly, in ${store}`, async (t) => {
    const settings = store === 'redis' ? { store: { url: (await startRedis(t)).url, timeout: '10s' } } : {};
    const service = await startResp(t, { api: { rate: '70/h' } }, { http: resp }, settings);
    const io = connectIoredis(t, { port: service.ports[1] });
    await once(io, 'ready');
    const replies = await atOnce(300, (i) =>
      i % 100 === 49
        ? io.call('ECHO', i)
        : i % 2
          ? io.call('HG.CHECK', 'api', 'a')
          : io.call('CL.THROTTLE', 'a', 99, 1, 3600),
    );
    const left = [100, 70];
    replies.forEach((reply, i) => {
      if (i % 100 === 49) return assert.equal(reply, String(i));
      left[i % 2]--;
      assert.deepEqual(reply.slice(0, 3), [Number(left[i % 2] < 0), i % 2 ? 70 : 100, Math.max(0, left[i % 2])]);
    });
    assert.equal((await service.check({ limit: 'api', key: 'a' })).status, 429);
    const { receipt } = (await postJson(service.port, '/v1/check', { limit: 'api', key: 'b', cost: 70 })).json;
    await service.settle({ receipt, cost: 10 });
    assert.equal((await service.check({ limit: 'api', key: 'b', cost: 50 })).status, 200);
  });
}

test('HG.CHECK takes a key, a cost and a plan, and says what is wrong', async (t) => {
  const service = await startResp(t, {
    api: { rate: '10/h', key: ['tenant', 'user'], plans: { pro: { rate: '20/h' }, staff: 'unlimited' } },
    slots: { algorithm: 'concurrency', max: 1 },
  });
  const io = connectIoredis(t, service);
  const check = (...words) => io.call('hg.check', ...words);
  assert.deepEqual(await check('api', 'acme', 'ann', 'cost', 4), [0, 10, 6, -1, 1440, 0]);
  assert.deepEqual((await check('api', 'acme', 'ann', 'PLAN', 'pro', 'COST', 2)).slice(0, 3), [0, 20, 14]);
  assert.deepEqual(await check('api', 'acme', 'ann', 'PLAN', 'staff'), [0, -1, -1, -1, 0, 0]);
  await assert.rejects(check('api', 'acme'), /has 2 values/);
  await assert.rejects(check('api', 'acme', 'ann', 'COST'), /usage/);
  await assert.rejects(check('api', 'acme', 'ann', 'COST', -1), /whole number/);
  await assert.rejects(check('nope\r\n+OK'), /no limit named "nope {2}\+OK"/);
  await assert.rejects(check('slots', 'a'), /needs a receipt/);
  await assert.rejects(io.call('GET', 'a'), /unknown command/);
  await assert.rejects(io.call('CL.THROTTLE', 'a', 1, 1, 1, -1), /Cell error: Negative/);
  assert.equal((await check('api', 'acme', 'ann', 'COST', 0))[2], 4);
});

test('a command may arrive in pieces, and a broken one ends the connection after the replies due', async (t) => {
  const service = await startResp(t);
  const throttle = (key) => command('CL.THROTTLE', key, 0, 1, 60);
  const reply = '*5\r\n:0\r\n:1\r\n:0\r\n:-1\r\n:60\r\n';
  const slow = await connect(t, service);
  for (const byte of throttle('slow')) await sleep(0, slow.send(byte));
  slow.socket.end();
  assert.equal(await slow.readToEnd(), reply);

  const faults = [
    '*1\r\n$999999999\r\n',
    '*999999999\r\n',
    '*1\r\n$-1\r\n',
    '*1\r\n:1\r\n',
    '*1\r\n$1\r\nab\r\n',
    'x'.repeat(20000),
  ];
  for (const [index, fault] of faults.entries()) {
    const wire = (await connect(t, service)).send(throttle(index), fault, throttle('after'));
    assert.match((await wire.readToEnd()).replace(reply, ''), /^-ERR Protocol error: .*\r\n$/);
  }
  const browser = (await connect(t, service)).send('POST / HTTP/1.1\r\nHost: x\r\n\r\n', throttle('after'));
  assert.match(await browser.readToEnd(), /^-ERR .*not HTTP\r\n$/);
  assert.equal(await slowReader(t, service), 20_000 * 1009);
  assert.equal(await (await connect(t, service)).send(throttle('after')).read(reply.length), reply);
});

/** Sends far more than the kernel's buffers hold before it reads, and counts the replies' bytes. */
async function slowReader(t, service) {
  const wire = await connect(t, service);
  wire.socket.pause();
  wire.socket.end(command('ECHO', 'e'.repeat(1000)).repeat(20_000));
  await sleep(200);
  wire.socket.resume();
  return (await wire.readToEnd()).length;
}

test('RESP runs over TLS, and an idle client does not hold up a drain', async (t) => {
  const site = await makeSiteCertificate(t);
  const service = await startResp(
    t,
    {},
    { resp: { address: resp, tls: tlsSetting(site) } },
    { drain: { timeout: '1h' } },
  );
  const io = connectIoredis(t, service, { tls: { ca: site.cert } });
  assert.deepEqual(await io.call('CL.THROTTLE', 'a', 15, 30, 60), [0, 16, 15, -1, 2]);
  await service.stop();
});
