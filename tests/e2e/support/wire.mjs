// Exact bytes on a socket, for what no well-behaved client or server would send.
import { once } from 'node:events';
import net from 'node:net';
import { cleanUp, until } from './lifetime.mjs';

/** A message's head from its lines. */
export function head(...lines) {
  return [...lines, '', ''].join('\r\n');
}

export function get(path = '/', ...fields) {
  return head(`GET ${path} HTTP/1.1`, 'Host: api.test', ...fields);
}

export function post(path, ...fields) {
  return head(`POST ${path} HTTP/1.1`, 'Host: api.test', ...fields);
}

export function ok(body = 'ok', ...fields) {
  return head('HTTP/1.1 200 OK', `Content-Length: ${body.length}`, ...fields) + body;
}

function parseFields(lines) {
  const fields = {};
  for (const line of lines) {
    const [, spelled, value] = /^([^:]*):[ \t]*(.*?)[ \t]*$/s.exec(line);
    const name = spelled.toLowerCase();
    fields[name] = name in fields ? `${fields[name]}, ${value}` : value;
  }
  return fields;
}

/** Either end of a connection. Text is Latin-1: one character is one byte. */
export class Wire {
  unread = '';
  closed = false;
  #wake = () => {};

  constructor(socket) {
    this.socket = socket.setNoDelay().setEncoding('latin1');
    socket.on('data', (text) => {
      this.unread += text;
      this.#wake();
    });
    for (const event of ['end', 'close', 'error']) {
      socket.on(event, () => {
        this.closed = true;
        this.#wake();
      });
    }
  }

  send(...pieces) {
    this.socket.write(pieces.join(''), 'latin1');
    return this;
  }

  hangUp() {
    this.socket.destroy();
  }

  reset() {
    this.socket.resetAndDestroy();
  }

  // `measure` gives how many bytes to take, or -1 while more are needed.
  async #take(measure, wanted) {
    const describe = () => `${wanted}, after ${JSON.stringify(this.unread.slice(0, 500))}`;
    await until(
      () => measure() >= 0 || this.closed,
      describe,
      (wake) => (this.#wake = wake),
    );
    const length = measure();
    if (length < 0) throw new Error(`the connection closed before ${describe()}`);
    const taken = this.unread.slice(0, length);
    this.unread = this.unread.slice(length);
    return taken;
  }

  read(count) {
    return this.#take(() => (this.unread.length >= count ? count : -1), `${count} bytes`);
  }

  /** Reads up to and including `marker`. */
  readThrough(marker) {
    return this.#take(() => {
      const start = this.unread.indexOf(marker);
      return start < 0 ? -1 : start + marker.length;
    }, JSON.stringify(marker));
  }

  /** Waits until the other side closes, and returns what was still unread. */
  readToEnd() {
    return this.#take(() => (this.closed ? this.unread.length : -1), 'the end of the connection');
  }

  /** The head of a request or a response. Field names are in lower case, and repeats are joined. */
  async readHead() {
    const text = await this.readThrough('\r\n\r\n');
    const [line, ...lines] = text.split('\r\n').slice(0, -2);
    const words = line.split(' ');
    const start = line.startsWith('HTTP/') ? { status: Number(words[1]) } : { method: words[0], path: words[1] };
    return { ...start, line, text, headers: parseFields(lines) };
  }

  async #readChunks() {
    let body = '';
    for (let size; (size = parseInt(await this.readThrough('\r\n'), 16)) > 0; await this.read(2)) {
      body += await this.read(size);
    }
    const lines = [];
    for (let line; (line = await this.readThrough('\r\n')) !== '\r\n';) lines.push(line.slice(0, -2));
    return { body, trailers: parseFields(lines) };
  }

  /** The body that follows `message`, a head, as {body, trailers}. */
  async readBody({ status, headers }) {
    if (status < 200 || status === 204 || status === 304) return { body: '' };
    if (headers['transfer-encoding']) return this.#readChunks();
    if (headers['content-length']) return { body: await this.read(Number(headers['content-length'])) };
    return { body: status ? await this.readToEnd() : '' };
  }

  /** A whole request or response. */
  async readMessage() {
    const message = await this.readHead();
    return { ...message, ...(await this.readBody(message)) };
  }

  exchange(...pieces) {
    return this.send(...pieces).readMessage();
  }
}

/** Connects to anything with a `port`. Other options are those of net.connect. */
export async function connect(t, { port }, { from, ...options } = {}) {
  const socket = net.connect({ host: '127.0.0.1', port, localAddress: from, ...options });
  cleanUp(t, () => socket.destroy());
  const wire = new Wire(socket);
  await once(socket, 'connect');
  return wire;
}

/** Sends these bytes on a new connection, and returns the response. */
export async function exchange(t, server, ...pieces) {
  const wire = await connect(t, server);
  const response = await wire.exchange(...pieces);
  wire.hangUp();
  return response;
}
