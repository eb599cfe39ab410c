// Several workers share one upstream's servers while those fail. This also runs under ThreadSanitizer.
import http from 'node:http';
import {
  assert,
  atOnce,
  cleanUp,
  startPoolProxy,
  startProgram,
  startUpstream,
  tally,
  test,
  until,
} from './support/index.mjs';

// A process of its own, so that it can die as servers do.
async function startServerProcess(t) {
  const program = startProgram(t, process.execPath, [
    '--eval',
    `
    const server = http.createServer((_, response) => setTimeout(() => response.end('doomed'), 2));
    server.listen(0, '127.0.0.88', () => console.log(server.address().port));`,
  ]);
  const [port] = await program.printed(/^\d+(?=\n)/);
  return { url: `http://127.0.0.88:${port}`, kill: () => program.child.kill('SIGKILL') };
}

test('a server is killed under load, and no safe request fails', async (t) => {
  const [doomed, survivor] = [await startServerProcess(t), await startUpstream(t)];
  const pool = { servers: [doomed.url, survivor.url], health: { path: '/health', interval: '50ms', timeout: '30s' } };
  const gateway = await startPoolProxy(t, pool, { workers: 2, log: { access: 'off' } });
  const agent = new http.Agent({ keepAlive: true });
  cleanUp(t, () => agent.destroy());

  const answers = [];
  let wanted = 100_000;
  const load = atOnce(16, async () => {
    while (answers.length < wanted) answers.push((await gateway.request('/', { agent })).body);
  });
  await until(() => tally(answers).doomed > 100);
  doomed.kill();
  wanted = answers.length + 600;
  await load;

  assert.deepEqual(Object.keys(tally(answers)).sort(), ['doomed', 'ok']);
});
