// HTTP/2 clients: Node's, and bare frames for what Node would never send.
import http2 from 'node:http2';
import { cleanUp } from './lifetime.mjs';
import { connect } from './wire.mjs';

export function connectHttp2(t, { url, tls }, options) {
  const session = http2.connect(url, { ...tls, ...options }).on('error', () => {});
  cleanUp(t, () => session.destroy());
  return session;
}

/** Reads a stream to its end. It rejects if the stream is reset. */
export function http2Response(stream) {
  return new Promise((resolve, reject) => {
    const pieces = [];
    const response = { trailers: {} };
    stream.on('response', (headers) => Object.assign(response, { headers, status: headers[':status'] }));
    stream.on('trailers', (trailers) => (response.trailers = trailers));
    stream.on('data', (piece) => pieces.push(piece)).on('error', reject);
    stream.on('close', () => {
      const bytes = Buffer.concat(pieces);
      if (stream.rstCode) reject(new Error(`the stream was reset with code ${stream.rstCode}`));
      else resolve({ ...response, bytes, body: bytes.toString() });
    });
  });
}

export function http2Request(session, path, { headers, body } = {}) {
  const stream = session.request({ ':path': path, ':method': body === undefined ? 'GET' : 'POST', ...headers });
  return http2Response(body === undefined ? stream : stream.end(body));
}

export const FRAME = {
  DATA: 0,
  HEADERS: 1,
  RST_STREAM: 3,
  SETTINGS: 4,
  PING: 6,
  GOAWAY: 7,
  WINDOW_UPDATE: 8,
  CONTINUATION: 9,
};
export const FLAG = { END_STREAM: 1, END_HEADERS: 4 };

export function frame(type, flags, stream, payload = '') {
  const header = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, 0]);
  header.writeUIntBE(payload.length, 0, 3);
  header.writeUInt32BE(stream, 5);
  return header.toString('latin1') + payload;
}

/** [name, value] pairs as HPACK literals, each shorter than 127 bytes. */
export function fieldBlock(pairs) {
  const literal = (text) => String.fromCharCode(text.length) + text;
  return pairs.map(([name, value]) => `\0${literal(name)}${literal(value)}`).join('');
}

/** A whole request head. `pseudo` replaces pseudo-fields, and `fields` are [name, value] pairs. */
export function headersFrame(stream, { pseudo, fields = [], flags = FLAG.END_HEADERS | FLAG.END_STREAM } = {}) {
  const start = { ':method': 'GET', ':scheme': 'http', ':authority': 'api.test', ':path': '/', ...pseudo };
  return frame(FRAME.HEADERS, flags, stream, fieldBlock([...Object.entries(start), ...fields]));
}

/** A Wire to a plain listener that has begun HTTP/2; readFrame(matches) skips other frames. */
export async function connectFrames(t, gateway) {
  const wire = await connect(t, gateway);
  wire.readFrame = async (matches) => {
    for (;;) {
      const header = Buffer.from(await wire.read(9), 'latin1');
      const payload = await wire.read(header.readUIntBE(0, 3));
      const received = { type: header[3], flags: header[4], stream: header.readUInt32BE(5), payload };
      if (matches(received)) return received;
    }
  };
  return wire.send('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n', frame(FRAME.SETTINGS, 0, 0));
}
