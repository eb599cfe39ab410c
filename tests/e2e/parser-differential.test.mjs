// Damaged requests go to Node's parser directly, and through the gateway to the same parser. The
// gateway may be the stricter of the two, but whatever it forwards must mean what Node took it to mean.
import http from 'node:http';
import { assert, connect, get, head, post, serve, startProxy, test } from './support/index.mjs';

const CASES = Number(process.env.DIFFERENTIAL_CASES ?? 800);
const LAST = get('/last', 'Connection: close');

const originals = [
  get('/a/b?c=d', 'X-Note: one two', 'Accept: */*'),
  `${post('/sized', 'X-Note: x', 'Content-Length: 11')}hello world`,
  `${post('/chunked', 'Transfer-Encoding: chunked', 'X-Note: y')}5\r\nhello\r\n6;a=b\r\n world\r\n0\r\nX-Sum: 1\r\n\r\n`,
  `${head('PUT /old HTTP/1.0', 'Connection: keep-alive', 'Content-Length: 3')}abc`,
];

const insertions = [
  ...' \t\r\n\0\v\x7f\x80\xff:;,"+-05aF',
  '\r\n',
  '\r\n ',
  '\r\n\r\n',
  '0\r\n\r\n',
  'Content-Length: 3\r\n',
  'Transfer-Encoding: chunked\r\n',
  'X-Note: again\r\n',
];

function seededRandom(seed) {
  return (below) => {
    seed = (seed * 48271) % 0x7fffffff;
    return seed % below;
  };
}

// Half of the damage is done at the edges of lines and tokens, where parsers differ.
function damage(text, random) {
  const edges = [...text.matchAll(/[\r :;]|(?<=[\n:])/g)].map(({ index }) => index);
  const at = random(2) ? edges[random(edges.length)] : random(text.length);
  const inserted = random(4) ? insertions[random(insertions.length)] : '';
  return text.slice(0, at) + inserted + text.slice(at + (inserted ? random(2) : 1));
}

async function startRecorder(t) {
  const seen = [];
  const server = http.createServer({ requireHostHeader: false }, (request, response) => {
    const pieces = [];
    request
      .on('data', (piece) => pieces.push(piece))
      .on('end', () => {
        const { method, url, headers } = request;
        seen.push({ method, url, note: headers['x-note'], body: Buffer.concat(pieces).toString('latin1') });
        response.end();
      });
  });
  server.httpAllowHalfOpen = true;
  return { ...(await serve(t, server)), seen };
}

async function readingOf(t, entrance, recorder, text) {
  const client = await connect(t, entrance, { allowHalfOpen: true });
  client.socket.end(text + LAST, 'latin1');
  await client.readToEnd();
  client.hangUp();
  return recorder.seen.splice(0);
}

test('the gateway and Node agree on where requests begin and end', async (t) => {
  const [direct, behind] = [await startRecorder(t), await startRecorder(t)];
  const gateway = await startProxy(t, behind, { log: { access: 'off' } });
  const random = seededRandom(Number(process.env.DIFFERENTIAL_SEED ?? 1));
  let forwardedWhole = 0;

  for (let index = 0; index < CASES; index++) {
    let text = originals[index % originals.length];
    const harms = index < originals.length ? 0 : 1 + random(2);
    for (let done = 0; done < harms; done++) text = damage(text, random);

    const [expected, actual] = await Promise.all([
      readingOf(t, direct, direct, text),
      readingOf(t, gateway, behind, text),
    ]);
    // Node also refuses a few things that the standard allows, so only what both served is compared.
    const shared = harms === 0 ? 2 : Math.min(expected.length, actual.length);
    assert.deepEqual(actual.slice(0, shared), expected.slice(0, shared), JSON.stringify(text));
    if (actual.length > expected.length) t.diagnostic(`only the gateway accepts ${JSON.stringify(text)}`);
    if (actual.length === 2) forwardedWhole++;
  }
  assert.ok(forwardedWhole > CASES / 20 && forwardedWhole < CASES / 2, `${forwardedWhole} were forwarded whole`);
});
