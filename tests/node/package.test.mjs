// The package as users get it: installed in an empty folder, from a tarball and from a git URL.
import { execFile } from 'node:child_process';
import { copyFile, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe } from 'node:test';
import { promisify } from 'node:util';
import { assert, root, startServer, temporaryFolder, test } from './support.mjs';

const NO_COMPILER = { CC: 'no-such-compiler' };

/** Compiling may take longer than other programs are given. */
async function call(cwd, command, args, env) {
  return (await promisify(execFile)(command, args, { cwd, env: { ...process.env, ...env } })).stdout;
}

/** The app's other packages come from the checkout, through a folder above it. */
async function install(t, source, env) {
  const folder = await temporaryFolder(t, { 'app/package.json': '{}' });
  const app = join(folder, 'app');
  await call(app, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', source], env);
  await symlink(join(root, 'node_modules'), join(folder, 'node_modules'));
  return app;
}

async function assertServes(t, app, env) {
  await copyFile(join(root, 'examples/node/express.js'), join(app, 'app.js'));
  const server = await startServer(t, ['app.js'], { cwd: app, env });
  const { status, headers } = await server.request();
  assert.deepEqual([status, headers['x-ratelimit-remaining']], [200, '19']);
}

/** The manual's examples of one kind, as [file name, text]. */
async function examplesIn(language, extension) {
  const manual = await readFile(join(root, 'docs/node.md'), 'utf8');
  const blocks = [...manual.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, 'gm'))];
  assert.ok(blocks.length > 0);
  return blocks.map(([, text], index) => [`example-${index}.${extension}`, text]);
}

async function fromTarball(t) {
  const folder = await temporaryFolder(t);
  const tarball = (await call(root, 'npm', ['pack', '--silent', '--pack-destination', folder])).trim();
  const app = await install(t, join(folder, tarball), NO_COMPILER);
  await assertServes(t, app, NO_COMPILER);

  const script = `import { consumeToken } from 'headgate';
    console.log((await consumeToken({ key: 'k', capacity: 3, refillPerSec: 1 })).remaining);`;
  assert.equal(await call(app, 'node', ['--input-type=module', '-e', script], NO_COMPILER), '2\n');

  // All but the first example are fragments of one app.
  const [, ...fragments] = await examplesIn('js', 'mts');
  const head = `import express from 'express';
    import { HeadgateStore, configure, consumeToken, createLimiter, rateLimit, tokenBucketMiddleware } from 'headgate';
    declare global { namespace Express { interface Request { user?: { id: string } } } }
    const app = express();
    // @ts-expect-error: capacity is a number
    tokenBucketMiddleware({ capacity: '1', refillPerSec: 1, keyResolver: (req) => req.ip });
    app.use(rateLimit({ rate: '1/s', key: (req: express.Request) => req.get('x-key') }));\n`;
  await writeFile(join(app, 'app.mts'), head + fragments.map(([, text]) => text).join('\n'));
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--target', 'es2022', '--module', 'node16', 'app.mts'];
  await call(app, join(root, 'node_modules/.bin/tsc'), options).catch((error) => assert.fail(error.stdout));

  await writeFile(join(app, 'node_modules/headgate/build/node', `linux-${process.arch}.node`), 'for another machine');
  await assert.rejects(call(app, 'node', ['-e', "require('headgate')"], NO_COMPILER), /Install a C compiler/);
}

async function fromGit(t) {
  const repository = await temporaryFolder(t);
  const git = (...args) => call(root, 'git', ['--git-dir', join(repository, '.git'), '--work-tree', root, ...args]);
  await call(repository, 'git', ['init', '--quiet']);
  await git('add', '--all');
  await git('-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '--quiet', '--message', 'All');
  await assertServes(t, await install(t, `git+file://${repository}`, { CFLAGS: '-O0' }));
}

// Each spends most of its time in one process, npm or the compiler, so they run side by side.
describe('installing', { concurrency: true }, () => {
  test('the tarball needs no compiler, and works from CommonJS, ES modules and TypeScript', fromTarball);
  test('a git URL builds the addon with a C compiler alone', fromGit);
});
