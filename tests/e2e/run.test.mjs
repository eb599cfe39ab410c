// Starting: the command line, the ready line and exit statuses.
import {
  assert,
  binary,
  exchange,
  get,
  output,
  runHeadgate,
  sleep,
  startGateway,
  startHeadgate,
  startLimiter,
  startUpstream,
  test,
} from './support/index.mjs';

const routes = [{ name: 'hello', match: '/*', respond: { status: 200, body: 'hello' } }];

test('flags alone put a limit before an API', async (t) => {
  const upstream = await startUpstream(t);
  const flags = ['--upstream', upstream.url, '--rate', '5/h', '--burst', 3, '--listen', '127.0.0.1:0'];
  const gateway = await startHeadgate(t, ['run', ...flags]);

  assert.deepEqual(await gateway.statuses(5, '/orders?page=2'), [200, 200, 200, 429, 429]);
  assert.equal(await gateway.statusOf('/other', { from: '127.0.0.2' }), 200);
  assert.deepEqual(upstream.paths(), ['/orders?page=2', '/orders?page=2', '/orders?page=2', '/other']);
});

test('--key chooses what is counted, and the burst defaults to the count', async (t) => {
  const upstream = await startUpstream(t);
  const flags = ['--upstream', upstream.url, '--rate', '2/h', '--key', 'header:X-Team', '--listen', '127.0.0.1:0'];
  const gateway = await startHeadgate(t, ['run', ...flags]);

  assert.deepEqual(await gateway.statuses(3, '/', { headers: { 'X-Team': 'red' } }), [200, 200, 429]);
  assert.equal(await gateway.statusOf('/', { headers: { 'X-Team': 'blue' } }), 200);
});

test('the ready line names every listener, and each one serves', async (t) => {
  const gateway = await startGateway(t, { listen: ['127.0.0.1:0', '127.0.0.1:0'], workers: 2, routes });

  assert.equal(new Set(gateway.ports).size, 2);
  assert.match(gateway.stderr, /2 workers, (io_uring|epoll)/);
  for (const port of gateway.ports) assert.equal((await exchange(t, { port }, get())).body, 'hello');
});

test('HEADGATE_IO=epoll forces epoll', async (t) => {
  const gateway = await startGateway(t, { routes }, { env: { HEADGATE_IO: 'epoll' } });
  assert.match(gateway.stderr, /ready.*epoll/);
  assert.equal(await gateway.statusOf('/'), 200);
});

test('there is a worker for each CPU that the process may use', async (t) => {
  const [, cpu] = /list: (\d+)/.exec(await output('taskset', ['--cpu-list', '--pid', process.pid]));
  const files = { 'policy.yaml': JSON.stringify({ listen: '127.0.0.1:0', routes }) };
  const everyCpu = await startHeadgate(t, ['run', 'policy.yaml'], { files });
  const oneCpu = await startHeadgate(t, ['run', 'policy.yaml'], { files, command: ['taskset', '-c', cpu, binary] });

  const workers = Number(/\((\d+) worker/.exec(everyCpu.stderr)[1]);
  assert.ok(workers >= 1 && workers <= Number(await output('nproc', [])));
  assert.match(oneCpu.stderr, /\(1 worker/);
});

test('the environment fills in the policy', async (t) => {
  const gateway = await startLimiter(t, { api: { rate: '${RATE}' } }, {}, { env: { RATE: '1/h' } });
  assert.deepEqual(await gateway.statuses(2), [200, 429]);
});

test('a port that another gateway has is a failure at run time', async (t) => {
  const first = await startGateway(t, { workers: 2, routes });
  const listen = `127.0.0.1:${first.port}`;

  const { status, stderr } = await runHeadgate(t, ['run', 'policy.yaml'], { policy: { listen, workers: 2, routes } });
  assert.equal(status, 1);
  assert.ok(stderr.includes(listen), stderr);
  assert.match(stderr, /in use/);
});

test('a port that the last gateway has not yet let go of is waited for', async (t) => {
  const first = await startGateway(t, { routes });
  const listen = `127.0.0.1:${first.port}`;

  const [second] = await Promise.all([startGateway(t, { listen, routes }), sleep(500).then(() => first.stop())]);
  assert.equal(second.port, first.port);
});

test('run and check give the line, column and fix of every fault in a file', async (t) => {
  const policy = `limits:
  api: {rate: 5/s, brust: 20}
routes:
  - {name: all, match: /*, limits: [apii], respond: {status: 200}}`;

  for (const command of ['run', 'check']) {
    const { status, stderr } = await runHeadgate(t, [command, 'policy.yaml'], { policy });
    assert.equal(status, 2);
    assert.match(stderr, /^policy\.yaml:2:20: .*brust.*burst/m);
    assert.match(stderr, /^policy\.yaml:4:37: .*apii/m);
  }
});

for (const [fault, args, named] of [
  ['no command', [], /run/],
  ['an unknown command', ['walk'], /walk/],
  ['a missing file', ['run', 'absent.yaml'], /absent\.yaml/],
  ['an unknown flag', ['run', '--speed', '5/s'], /speed/],
  ['no --upstream', ['run', '--rate', '5/s'], /upstream/],
  ['a bad rate', ['run', '--upstream', 'http://127.0.0.1:3000', '--rate', 'fast'], /fast/],
  ['a bad upstream', ['run', '--upstream', 'ftp://127.0.0.1', '--rate', '5/s'], /--upstream.*https?/],
]) {
  test(`${fault} is bad usage`, async (t) => {
    const { status, stderr } = await runHeadgate(t, args);
    assert.equal(status, 2);
    assert.match(stderr, named);
  });
}
