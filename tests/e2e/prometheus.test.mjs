// The metrics, the alert rules and the Grafana dashboard's queries, before a real Prometheus.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startOperated } from './support/admin.mjs';
import {
  absentUpstream,
  assert,
  cleanUp,
  makeSiteCertificate,
  output,
  request,
  root,
  startProgram,
  temporaryFolder,
  tlsSetting,
  until,
} from './support/index.mjs';
import { scrape } from './support/metrics.mjs';
import { startRedis, testOnce } from './support/redis.mjs';

const rules = join(root, 'examples/monitoring/alerts.yaml');

async function startPrometheus(t, gateway) {
  const config = {
    global: { scrape_interval: '500ms', scrape_timeout: '500ms', evaluation_interval: '500ms' },
    rule_files: [rules],
    scrape_configs: [{ job_name: 'headgate', static_configs: [{ targets: [`127.0.0.1:${gateway.adminPort}`] }] }],
  };
  const cwd = await temporaryFolder(t, { 'prometheus.yml': JSON.stringify(config) });
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', '--web.listen-address=127.0.0.1:0'];
  const prometheus = startProgram(t, 'prometheus', flags, { cwd });
  cleanUp(t, () => prometheus.ended());
  const [, port] = await prometheus.printed(/Listening on.*127\.0\.0\.1:(\d+)/);
  await prometheus.printed(/ready to receive/);
  return async (query) => {
    const { body } = await request({ port, path: `/api/v1/query?${new URLSearchParams({ query })}` });
    assert.equal(JSON.parse(body).status, 'success', body);
    return JSON.parse(body).data.result;
  };
}

testOnce('Prometheus accepts the metrics, raises alerts from them, and answers every panel', async (t) => {
  const [redis, absent, site] = await Promise.all([
    startRedis(t),
    absentUpstream(t),
    makeSiteCertificate(t, { expired: true }),
  ]);
  const gateway = await startOperated(t, {
    listen: ['127.0.0.1:0', { address: '127.0.0.1:0', tls: tlsSetting(site) }],
    store: redis.url,
    limits: { none: { rate: '0/s' } },
    routes: [
      { match: '/"closed"', limits: 'none', respond: {} },
      { match: '/*', upstream: absent.url },
    ],
  });
  assert.deepEqual([...(await gateway.statuses(2, '/"closed"')), await gateway.statusOf()], [429, 429, 502]);
  const { text } = await scrape(gateway);
  await output('promtool', ['check', 'metrics'], { input: text });
  await output('promtool', ['check', 'rules', rules]);

  const grafana = await readFile(join(root, 'examples/monitoring/grafana.json'), 'utf8');
  for (const [name] of `${grafana}${await readFile(rules)}`.matchAll(/headgate_\w+/g)) {
    assert.match(text, new RegExp(`^${name}[{ ]`, 'm'));
  }

  const ask = await startPrometheus(t, gateway);
  const alerts = await until(async () => {
    const names = (await ask('ALERTS{alertname!="HeadgateDown"}')).map(({ metric }) => metric.alertname);
    return names.length >= 2 && names.sort();
  });
  assert.deepEqual(alerts, ['HeadgateCertificateExpires', 'HeadgateUpstreamDown']);
  const [{ metric, value }] = await ask('headgate_requests_total{outcome="limited"} > 0');
  assert.deepEqual([metric.route, value[1]], ['/"closed"', '2']);
  for (const { expr } of JSON.parse(grafana).panels.flatMap((panel) => panel.targets)) {
    const query = expr.replaceAll('$instance', '.*').replaceAll('$__rate_interval', '1m');
    await until(
      async () => (await ask(query)).length > 0,
      () => query,
    );
  }
});
