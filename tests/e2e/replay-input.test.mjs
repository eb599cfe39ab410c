// How a replay reads and orders its logs.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { assert, runHeadgate, test } from './support/index.mjs';
import {
  combinedLine,
  jsonLine,
  NOON_MS,
  outsideData,
  policyOf,
  replayDecisions,
  replayJson,
  times,
} from './support/logs.mjs';

const policy = policyOf({ a: { rate: '1/min', burst: 2 } });
const lines = times(3000, (i) => combinedLine(NOON_MS + 100 * i, `192.0.2.${i % 7}`, { path: `/${i}` }));

test("real producers' samples are read", async (t) => {
  const samples = {
    'nasa-common-1995.log': ['common', 8000, 776, 0],
    'haproxy-httplog.log': ['HAProxy', 13, 5, 4],
    'caddy-json.log': ['Caddy', 4, 4, 0],
    'aws-alb-2016.log': ['AWS ALB', 5, 3, 0],
    'aws-alb-current.log': ['AWS ALB', 2, 2, 0],
  };
  for (const [name, [format, requests, clients, unreadable]] of Object.entries(samples)) {
    const path = outsideData(t, `logs/${name}`);
    if (!path) return;
    const report = await replayJson(t, policy, [readFileSync(path)]);
    assert.deepEqual(
      [report.formats, report.clients, report.unreadable],
      [{ [format]: requests }, clients, unreadable],
    );
  }
});

test('how a log was saved changes nothing', async (t) => {
  const essence = ({ requests, limited, unreadable, timeline }) => ({ requests, limited, unreadable, timeline });
  const expected = essence(await replayJson(t, policy, lines));
  assert.deepEqual([expected.requests, expected.limited], [3000, 3000 - 7 * 6]);
  const halves = [lines.slice(0, 1500), lines.slice(1500)].map((half) => `${half.join('\n')}\n`);
  const forms = {
    windows: `\ufeff${lines.join('\r\n\r\n')}\r\n`,
    unquoted: lines.map((line) => line.slice(0, -1)).join('\n'),
    gzip: Buffer.concat(halves.map((half) => gzipSync(half))),
    reversed: [...lines].reverse().join('\n'),
  };
  for (const name of Object.keys(forms)) {
    assert.deepEqual(essence(await replayJson(t, policy, [], [name], forms)), expected, name);
  }
});

test('files are merged by time, then file, then line', async (t) => {
  const moments = times(40, (file) => times(20, (i) => ((file * 7919) % 5) * 400_000 + i * 60_000 + (i % 3) * 90_000));
  const files = Object.fromEntries(
    moments.map((list, file) => [`${file}.log`, list.map((ms) => jsonLine(ms)).join('\n')]),
  );
  const expected = moments
    .flatMap((list, file) => list.map((ms, i) => ({ ms, place: `${file}.log:${i + 1}` })))
    .sort((a, b) => a.ms - b.ms);
  const decisions = await replayDecisions(t, policy, [], Object.keys(files), files);
  assert.deepEqual(
    decisions.map(({ file, line }) => `${file}:${line}`),
    expected.map(({ place }) => place),
  );
});

test('a line more than five minutes out of order is late', async (t) => {
  const report = await replayJson(t, policy, [jsonLine(600_000), jsonLine(300_000), jsonLine(299_999)]);
  assert.deepEqual([report.requests, report.late], [3, 1]);
  assert.match(report.caveats[0].text, /line 3 of standard input, older than line 1/);
});

test('unreadable lines are counted, and the first are shown', async (t) => {
  const log = ['junk', '', lines[0], 'x'.repeat(3 << 20), lines[1], ...times(6, () => '{')].join('\n');
  const report = await replayJson(t, policy, [], ['log'], { log });
  assert.deepEqual([report.requests, report.unreadable], [2, 8]);
  assert.deepEqual(
    report.unreadable_lines.map(({ line }) => line),
    [1, 4, 6, 7, 8],
  );
  assert.match(report.unreadable_lines[1].problem, /longer than 1 MB/);
});

test('a bad file is an error that says why, with no report', async (t) => {
  const gzip = gzipSync(lines.join('\n'));
  const damaged = Buffer.concat([gzip.subarray(0, -8), Buffer.alloc(8)]);
  const files = { good: lines[0], empty: '', junk: 'a\nb', cut: gzip.subarray(0, -100), damaged };
  const causes = {
    empty: /no readable line/,
    junk: /no readable line[^]*line 1/,
    cut: /truncated/,
    damaged: /damaged/,
    absent: /No such file/,
    '.': /directory/,
  };
  for (const [name, cause] of Object.entries(causes)) {
    const { status, stdout, stderr } = await runHeadgate(t, ['replay', 'policy.yaml', 'good', name], { policy, files });
    assert.deepEqual([status, stdout], [2, ''], name);
    assert.ok(stderr.startsWith(`${name}: `), stderr);
    assert.match(stderr, cause);
  }
});
