import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { assert, atOnce, root, runScript, temporaryFolder, test } from './support.mjs';

async function outputOf(script, options) {
  const { status, stdout, stderr } = await runScript(script, options);
  assert.equal(status, 0, stderr);
  return stdout.trim();
}

test('limiters keep no process alive', async () => {
  const script = `
    const headgate = require('headgate');
    headgate.rateLimit({ rate: '5/s' });
    new headgate.HeadgateStore().init({ windowMs: 1000 });
    headgate.createLimiter({ algorithm: 'concurrency', max: 1 }).take('k');
    const closed = require('redis').createClient();
    headgate.createLimiter({ rate: '5/s', redis: closed }).take('k').then(({ allowed }) => console.log(allowed));`;
  assert.equal(await outputOf(script), 'true');
});

test('the garbage collector frees limiters and returns dropped slots, but refills no named bucket', async () => {
  const script = `
    const { createLimiter } = require('headgate');
    const native = require('./node/lib/native');
    const limitsAlive = () => Array.from({ length: 2000 }).filter((_, handle) => {
      try { return native.algorithmOf(handle); } catch { return false; }
    }).length;
    const slots = createLimiter({ algorithm: 'concurrency', max: 1 });
    slots.take('k');
    createLimiter({ name: 'kept', rate: '1/h' }).take('k');
    for (let i = 0; i < 500; i++) createLimiter({ rate: '1/h' }).reserve('k');
    for (let i = 1; i < 500; i++) slots.setLimit({ max: 1 });
    const before = limitsAlive();
    const timer = setInterval(() => {
      gc();
      if (limitsAlive() > 3 || !slots.peek('k').allowed) return;
      clearInterval(timer);
      console.log(before, createLimiter({ name: 'kept', rate: '1/h' }).take('k').allowed);
    }, 1);`;
  assert.equal(await outputOf(script, { flags: ['--expose-gc'] }), '1001 false');
});

test('each worker thread has limiters of its own, and may be ended at any point', async () => {
  const script = `
    const { createLimiter } = require(${JSON.stringify(root)});
    const limiter = createLimiter({ name: 'jobs', rate: '3/h' });
    require('node:worker_threads').parentPort.postMessage([1, 2, 3, 4].map(() => limiter.reserve('k').allowed));
    for (let i = 0; ; i++) limiter.reserve(i).release();`;
  await atOnce(3, async () => {
    const worker = new Worker(script, { eval: true });
    const [answers] = await once(worker, 'message');
    await worker.terminate();
    assert.deepEqual(answers, [true, true, true, false]);
  });
});

const TRY_EACH = `
  const { HeadgateStore, configure, consumeToken, createLimiter, rateLimit } = require(${JSON.stringify(root)});
  const attempts = [
    () => rateLimit({ rate: '5/s' }),
    () => createLimiter({ rate: '5/s' }),
    () => new HeadgateStore(),
    () => consumeToken({ key: 'k', capacity: 1, refillPerSec: 1 }),
    () => rateLimit({ rate: '5/s', perProcess: true }),
    () => configure({ perProcess: true }) ?? rateLimit({ rate: '5/s' }),
  ];
  Promise.allSettled(attempts.map(async (attempt) => attempt())).then((results) => {
    console.log(results.map(({ reason }) => (reason ? /redis.*perProcess/.test(reason.message) : 'ok')).join());
    process.disconnect?.();
  });`;

test('a cluster or PM2 worker must be told where to count', async (t) => {
  const folder = await temporaryFolder(t, { 'worker.js': TRY_EACH });
  const primary = `
    const cluster = require('node:cluster');
    cluster.setupPrimary({ exec: '${folder}/worker.js', execArgv: [] });
    cluster.fork();`;
  const outputs = await Promise.all([outputOf(primary), outputOf(TRY_EACH, { env: { pm_id: '0' } })]);
  assert.deepEqual(outputs, Array(2).fill('true,true,true,true,ok,ok'));
});
