// Real Redis in each shape: alone, with TLS, behind Sentinels, and as a cluster.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { startLimiter } from './gateway.mjs';
import { cleanUp, sleep, temporaryFolder, test, until } from './lifetime.mjs';
import { output, Program } from './programs.mjs';

export const redisServer = process.env.REDIS_SERVER ?? 'redis-server';

/** Long enough that a busy machine causes no fallback. */
export const PATIENT = { timeout: '10s' };

export function isInstalled(program) {
  return spawnSync(program, ['--version']).status === 0;
}

/** Below the ports that the kernel hands out, so that it stays free while its server restarts. */
async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 10_000);
    const holders = [port, port + 10_000].map((each) => net.createServer().listen(each, '127.0.0.1'));
    const results = await Promise.allSettled(holders.map((holder) => once(holder, 'listening')));
    await Promise.all(holders.map((holder) => new Promise((closed) => holder.close(closed))));
    if (results.every(({ status }) => status === 'fulfilled')) return port;
  }
}

class Redis {
  constructor(program, folder, port, args) {
    Object.assign(this, { program, folder, port, args, url: `redis://127.0.0.1:${port}` });
  }

  async start(ready = /ready to accept connections|Sentinel ID is/i) {
    const listen = ['--bind', '127.0.0.1', '--port', this.port, '--unixsocket', 'socket', '--save', ''];
    this.process = new Program(this.program, ['redis.conf', ...listen, ...this.args(this.port)], { cwd: this.folder });
    await this.process.printed(ready);
    return this;
  }

  /** Runs a command through redis-cli, and returns what that prints. */
  async call(...words) {
    const env = { ...process.env, ...(this.password && { REDISCLI_AUTH: this.password }) };
    return (await output('redis-cli', ['-s', 'socket', ...words], { cwd: this.folder, env })).trim();
  }

  async keys() {
    return (await this.call('KEYS', '*')).split('\n').filter(Boolean);
  }

  signal(name) {
    this.process.child.kill(name);
  }

  async kill() {
    this.signal('SIGKILL');
    await this.process.ended();
  }
}

/** A server that is not started yet. `args` may be a function of its port. */
export async function prepareRedis(t, { args = [], config = '', program = redisServer } = {}) {
  const folder = await temporaryFolder(t, { 'redis.conf': config });
  const redis = new Redis(program, folder, await freePort(), typeof args === 'function' ? args : () => args);
  cleanUp(t, () => redis.process && redis.kill());
  return redis;
}

export async function startRedis(t, options) {
  return (await prepareRedis(t, options)).start();
}

/** A primary, its replica and three Sentinels, with the `store` that finds them. */
export async function startSentinels(t, { password } = {}) {
  const args = [
    '--repl-diskless-sync-delay',
    0,
    ...(password ? ['--requirepass', password, '--masterauth', password] : []),
  ];
  const primary = await startRedis(t, { args });
  const replica = await startRedis(t, { args: [...args, '--replicaof', '127.0.0.1', primary.port] });
  primary.password = replica.password = password;
  await until(async () => /state=online/.test(await primary.call('INFO', 'replication')));
  const config = `sentinel monitor main 127.0.0.1 ${primary.port} 1
    sentinel down-after-milliseconds main 1000
    sentinel failover-timeout main 2000
    ${password ? `sentinel auth-pass main ${password}` : ''}\n`;
  const sentinels = await Promise.all([0, 1, 2].map(() => startRedis(t, { config, args: ['--sentinel'] })));
  for (const sentinel of sentinels) {
    await until(async () => /num-other-sentinels\n2/.test(await sentinel.call('SENTINEL', 'MASTER', 'main')));
    await until(async () => /master-link-status\nok/.test(await sentinel.call('SENTINEL', 'REPLICAS', 'main')));
  }
  return { primary, replica, sentinels, store: { url: sentinels.map(({ url }) => url), sentinel: 'main', password } };
}

/** Three primaries, each with a third of the slots, and the `store` that names the first. */
export async function startCluster(t) {
  const args = ['--cluster-enabled', 'yes', '--cluster-require-full-coverage', 'no'];
  const nodes = await Promise.all([0, 1, 2].map(() => startRedis(t, { args })));
  for (const [index, node] of nodes.entries()) {
    const [first, end] = [index, index + 1].map((third) => Math.floor((third * 16_384) / 3));
    await node.call('CLUSTER', 'ADDSLOTS', ...Array.from({ length: end - first }, (_, offset) => first + offset));
    await node.call('CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
    node.id = await node.call('CLUSTER', 'MYID');
  }
  for (const [index, node] of nodes.entries())
    await node.call('CLUSTER', 'MEET', '127.0.0.1', nodes.at(index - 1).port);
  for (const node of nodes) {
    await until(async () => /cluster_state:ok\s+cluster_slots_assigned:16384/.test(await node.call('CLUSTER', 'INFO')));
  }
  return { nodes, store: { url: nodes[0].url, cluster: true } };
}

/** `count` gateways that answer 200 to whatever these shared limits admit. */
export function startFleet(t, count, limits, store, settings = {}) {
  const all = { store, workers: 2, log: { access: 'off' }, ...settings };
  return Promise.all(Array.from({ length: count }, () => startLimiter(t, limits, all)));
}

/** For slow tests of what is above the I/O back end: they are left out of the run on epoll. */
export function testOnce(name, body) {
  test(name, (t) => (process.env.HEADGATE_IO === 'epoll' ? t.skip('it runs with HEADGATE_IO=io_uring') : body(t)));
}

/**
 * Keeps two requests in flight on each gateway, for the keys that `keyOf(n)` gives, until stop().
 * `admitted` and `refused` count by key; any other status fails the test.
 */
export function startLoad(t, fleet, keyOf) {
  const agent = new http.Agent({ keepAlive: true });
  const load = { admitted: {}, refused: {}, sent: 0, running: true };
  async function client(gateway) {
    while (load.running) {
      const key = keyOf(load.sent++);
      const status = await gateway.statusOf('/', { agent, headers: { 'x-key': key } });
      assert.ok(status === 200 || status === 429, `status ${status}:\n${gateway.stderr}`);
      const counts = status === 200 ? load.admitted : load.refused;
      counts[key] = (counts[key] ?? 0) + 1;
      await sleep(1);
    }
  }
  const clients = Promise.allSettled([...fleet, ...fleet].map(client));
  cleanUp(t, () => (load.running = false));
  load.more = (count) => {
    const goal = load.sent + count;
    return until(() => load.sent >= goal);
  };
  load.stop = async () => {
    load.running = false;
    const failure = (await clients).find(({ status }) => status === 'rejected');
    agent.destroy();
    if (failure) throw failure.reason;
  };
  return load;
}
