// Well-formed requests, through Node's HTTP client.
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { PATIENCE_MS } from './lifetime.mjs';

/**
 * Sends a request on a connection of its own, and resolves with Node's response once the head is in.
 * `from` is the client's address, any in 127.0.0.0/8; `tls` holds options for tls.connect. Other
 * options are those of http.request.
 */
export function openRequest({ body, from, tls, ...options }) {
  return new Promise((resolve, reject) => {
    const sent = (tls ? https : http).request(
      {
        host: '127.0.0.1',
        method: body === undefined ? 'GET' : 'POST',
        localAddress: from,
        agent: false,
        timeout: PATIENCE_MS,
        ...tls,
        ...options,
      },
      resolve,
    );
    sent.on('error', reject).on('timeout', () => sent.destroy(new Error(`no answer to ${options.path}`)));
    if (body?.pipe) body.pipe(sent);
    else sent.end(body);
  });
}

/** The same, resolving with the whole response. */
export async function request(options) {
  const response = await openRequest(options);
  const bytes = await buffer(response);
  const { statusCode: status, headers, trailers } = response;
  return { status, headers, trailers, bytes, body: bytes.toString() };
}

/** How often each value occurs: tally([200, 429, 200]) is {200: 2, 429: 1}. */
export function tally(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** Calls `start(index)` `count` times without waiting, then waits for them all. */
export function atOnce(count, start) {
  return Promise.all(Array.from({ length: count }, (_, index) => start(index)));
}
