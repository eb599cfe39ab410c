// The access log: its two formats, where it goes, and that it never holds a request up.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  assert,
  binary,
  connect,
  exchange,
  get,
  runHeadgate,
  sleep,
  startGateway,
  startLimiter,
  startProxy,
  startUpstream,
  startWaitingUpstream,
  test,
  until,
} from './support/index.mjs';

const generous = { api: { rate: '1000000/h' } };

function pick(object, ...keys) {
  return keys.map((key) => object[key]);
}

// Returns how many requests were sent; every one of them must be answered.
async function flood(t, gateway, batches) {
  const client = await connect(t, gateway);
  for (let batch = 0; batch < batches; batch++) {
    client.send(get(`/${'a'.repeat(1000)}`).repeat(100));
    for (let read = 0; read < 100; read++) assert.equal((await client.readMessage()).status, 200);
  }
  return batches * 100;
}

function droppedLines({ stderr }) {
  const reports = stderr.split('\n').filter((line) => line.includes('dropped'));
  return reports.reduce((sum, line) => sum + Number(/\d+/.exec(line)), 0);
}

test('a JSON line says who asked for what, and what became of it', async (t) => {
  const gateway = await startLimiter(t, { 'per-ip': { rate: '1/h' } });
  await gateway.statuses(2, '/orders/7', { from: '127.0.0.5', method: 'PUT' });
  const [allowed, limited] = await gateway.logEntries(2);

  const common = ['ip', 'method', 'path', 'route', 'status', 'outcome'];
  assert.deepEqual(pick(allowed, ...common), ['127.0.0.5', 'PUT', '/orders/7', 'api', 200, 'allowed']);
  assert.deepEqual(pick(limited, ...common, 'limit'), [
    '127.0.0.5',
    'PUT',
    '/orders/7',
    'api',
    429,
    'limited',
    'per-ip',
  ]);
  assert.ok(limited.retry_after_ms > 3_500_000 && limited.retry_after_ms <= 3_600_000);
});

test('time is that of arrival, and the duration runs to the end', async (t) => {
  const upstream = await startWaitingUpstream(t);
  const gateway = await startProxy(t, upstream);
  const sentMs = Date.now();
  const answered = gateway.request();
  const { response } = await upstream.next();
  const forwardedMs = Date.now();
  await sleep(150);
  response.end();
  await answered;

  const [{ time, duration_ms: durationMs }] = await gateway.logEntries(1);
  assert.match(time, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/);
  assert.ok(Date.parse(time) >= sentMs - 1 && Date.parse(time) <= forwardedMs + 1, time);
  assert.ok(durationMs >= 145);
});

test('the combined format is the one that log tools read', async (t) => {
  const gateway = await startProxy(t, await startUpstream(t), { log: { format: 'combined' } });
  await gateway.request('/a/b', { headers: { Referer: 'https://site.test/', 'User-Agent': 'tool/1.0' } });

  const [line] = await gateway.logLines(1);
  assert.match(line, /^127\.0\.0\.1 - - \[\d\d\/[A-Z][a-z]{2}\/\d{4}(:\d\d){3} [+-]\d{4}\] "/);
  assert.ok(line.includes('] "GET /a/b HTTP/1.1" 200 2 "https://site.test/" "tool/1.0"'), line);
});

for (const format of ['json', 'combined']) {
  test(`${format}: no credential, query or header key is written, and a client's text stays text`, async (t) => {
    const gateway = await startLimiter(t, { api: { rate: '1/h', key: 'header:X-Key' } }, { log: { format } });
    const fields = [
      'X-Key: secret',
      'Authorization: Bearer secret',
      'Cookie: id=secret',
      'Referer: https://site.test/?code=secret',
      'User-Agent: a" "b\\\t\xff',
    ];
    for (let sent = 0; sent < 2; sent++) await exchange(t, gateway, get('/"a"\xff%0A?token=secret', ...fields));

    for (const line of await gateway.logLines(2)) {
      assert.doesNotMatch(line, /secret|[\t\ufffd]/);
      if (format === 'json') assert.match(JSON.parse(line).path, /^\/"a"/);
      else assert.equal(line.replace(/\\./g, '').split('"').length, 7);
    }
  });
}

test('requests that match no route, or cannot be read, are logged too', async (t) => {
  const gateway = await startGateway(t, { routes: [{ name: 'only', match: '/only', respond: { status: 200 } }] });
  await gateway.request('/other');
  await exchange(t, gateway, 'nonsense\r\n\r\n');
  assert.deepEqual(
    (await gateway.logEntries(2)).map(({ status }) => status),
    [404, 400],
  );
});

test('a log file is added to while the gateway runs, and is complete when it stops', async (t) => {
  const files = { 'access.log': 'earlier\n' };
  const gateway = await startLimiter(t, generous, { log: { access: 'access.log' } }, { files });
  const lines = async () => (await readFile(join(gateway.folder, 'access.log'), 'utf8')).split('\n').slice(0, -1);

  await gateway.request();
  await until(async () => (await lines()).length === 2);
  const sent = await flood(t, gateway, 5);
  await gateway.stop();
  assert.deepEqual([(await lines())[0], (await lines()).length, gateway.stdout], ['earlier', sent + 2, '']);
});

test('access: off writes nothing', async (t) => {
  const gateway = await startLimiter(t, generous, { log: { access: 'off' } });
  await gateway.request();
  await gateway.stop();
  assert.equal(gateway.stdout, '');
});

test('a log file that cannot be opened stops the start, by name', async (t) => {
  const policy = {
    log: { access: 'absent/access.log' },
    routes: [{ name: 'a', match: '/*', respond: { status: 200 } }],
  };
  const { status, stderr } = await runHeadgate(t, ['run', 'policy.yaml'], { policy });
  assert.notEqual(status, 0);
  assert.match(stderr, /absent\/access\.log/);
});

test('a stalled reader costs whole lines, all counted, and no request', async (t) => {
  const gateway = await startLimiter(t, generous);
  gateway.child.stdout.pause();
  const sent = await flood(t, gateway, 200);
  gateway.child.stdout.resume();
  await gateway.printed(/dropped/);
  await gateway.stop();

  const written = (await gateway.logEntries(1)).length;
  assert.equal(written + droppedLines(gateway), sent);
});

test('a stalled reader does not keep the gateway from stopping', async (t) => {
  const gateway = await startLimiter(t, generous);
  gateway.child.stdout.pause();
  await flood(t, gateway, 10);
  gateway.child.kill('SIGTERM');
  await until(() => gateway.child.exitCode !== null);
  gateway.child.stdout.resume();
});

test('a reader that has gone costs no request', async (t) => {
  const gateway = await startLimiter(t, generous);
  gateway.child.stdout.destroy();
  await flood(t, gateway, 1);
  await gateway.printed(/dropped/);
  assert.equal(await gateway.statusOf('/'), 200);
});

test('a full disk costs lines, all counted, and no request', async (t) => {
  const gateway = await startLimiter(t, generous, { log: { access: '/dev/full' } });
  const sent = await flood(t, gateway, 5);
  await gateway.stop();
  assert.equal(droppedLines(gateway), sent);
});

test('a log that reaches the limit on file size costs no request', async (t) => {
  const command = ['prlimit', '--fsize=100000', binary];
  const gateway = await startLimiter(t, generous, { log: { access: 'access.log' } }, { command });
  await flood(t, gateway, 5);
  await gateway.printed(/dropped/);
  assert.equal(await gateway.statusOf('/'), 200);
});
