// Servers for the gateway to forward to. Each has a `port` and a `url`.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { buffer } from 'node:stream/consumers';
import { cleanUp, until } from './lifetime.mjs';
import { Wire } from './wire.mjs';

/** Puts any of Node's servers on a free port until the test ends, or until close(). */
export async function serve(t, server, { host = '127.0.0.1', port = 0 } = {}) {
  const sockets = [];
  server.keepAliveTimeout = 0;
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen({ host, port }), 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  cleanUp(t, close);
  const scheme = server instanceof https.Server ? 'https' : 'http';
  const bound = server.address().port;
  const url = `${scheme}://${net.isIPv6(host) ? `[${host}]` : host}:${bound}`;
  return { port: bound, url, server, sockets, close };
}

/**
 * An HTTP server that lists each complete request in `requests`, as {method, path, headers, trailers,
 * body, bytes, atMs}, and then calls `answer(request, response)`. With `tls` it speaks HTTPS.
 */
export async function startUpstream(t, answer = (_, response) => response.end('ok'), { tls, ...address } = {}) {
  const requests = [];
  const server = (tls ? https : http).createServer({ maxHeaderSize: 1 << 17, ...tls }, async (incoming, response) => {
    const atMs = performance.now();
    const bytes = await buffer(incoming).catch(() => null);
    if (bytes === null) return;
    const { method, url: path, headers, trailers, socket } = incoming;
    const request = { method, path, headers, trailers, socket, bytes, body: bytes.toString(), atMs };
    requests.push(request);
    answer(request, response);
  });
  return { ...(await serve(t, server, address)), requests, paths: () => requests.map(({ path }) => path) };
}

/** An upstream that answers when the test does: next() gives the next request, with its `response`. */
export async function startWaitingUpstream(t, options) {
  const waiting = [];
  const upstream = await startUpstream(t, (request, response) => waiting.push({ ...request, response }), options);
  return {
    ...upstream,
    next: () =>
      until(
        () => waiting.shift(),
        () => 'a request to reach the upstream',
      ),
  };
}

/** An upstream that the test plays byte by byte: accept() gives the next connection's Wire. */
export async function startRawUpstream(t) {
  const waiting = [];
  const upstream = await serve(
    t,
    net.createServer((socket) => waiting.push(new Wire(socket))),
  );
  return {
    ...upstream,
    accept: () =>
      until(
        () => waiting.shift(),
        () => 'a connection to the upstream',
      ),
  };
}

/**
 * An address that refuses connections. Its port is held by a listener on 127.0.0.1, so no other test
 * can come to own it; `host` and `port` say where a late upstream may start.
 */
export async function absentUpstream(t) {
  const { port } = await serve(t, net.createServer());
  const host = '127.0.9.1';
  return { host, port, url: `http://${host}:${port}` };
}
