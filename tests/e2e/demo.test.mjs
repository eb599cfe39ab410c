// scripts/demo, as a newcomer meets it.
import { join } from 'node:path';
import { assert, binary, curl, output, root, startProgram, startUpstream, test, until } from './support/index.mjs';

test('the demo avoids a busy port, shows who is refused, can be tried, and leaves nothing running', async (t) => {
  const occupant = await startUpstream(t);
  const demo = startProgram(t, join(root, 'scripts/demo'), [occupant.port], {
    env: { ...process.env, HEADGATE: binary },
    detached: true,
  });
  const group = -demo.child.pid;
  try {
    await demo.printed(/Ctrl-C/);
    assert.match(demo.stdout, /second 1 +\+{3} +\+{20}/);
    assert.match(demo.stdout, /attempt 5 +passed.*\n +attempt 6 +refused/);
    assert.match(demo.stdout, /passed to the API, which said 202/);
    assert.match(demo.stdout, /"message":"Too many requests"/);

    const [, url] = /curl -i (\S+)/.exec(demo.stdout);
    assert.deepEqual(JSON.parse(await curl(url)), ['hat', 'scarf']);
    await demo.printed(/"path": ?"\/products"/);

    const [, dashboard] = /(http:\S+)#token=/.exec(demo.stdout);
    assert.match(await curl(dashboard), /<title>headgate/);
    const [top] = /DEMO_ADMIN=.*/.exec(demo.stdout);
    await until(async () => /sync-job +by per-user/.test(await output('bash', ['-c', top], { cwd: root })));
    assert.deepEqual(occupant.requests, []);
  } finally {
    process.kill(group, 'SIGINT');
  }
  assert.deepEqual([(await demo.ended()).status, demo.stderr], [0, '']);
  assert.throws(() => process.kill(group, 0), { code: 'ESRCH' });
});
