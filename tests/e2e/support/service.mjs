// The decision service, and callers for it.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { request } from './client.mjs';
import { startHeadgate } from './gateway.mjs';

const ANY_PORT = '127.0.0.1:0';

/**
 * Serves `limits` with no gateway listener, on the HTTP listener unless `service` names others.
 * `ports` follow the order http, resp, grpc.
 */
export async function startService(t, limits, { service = {}, ...settings } = {}, options = {}) {
  const policy = {
    workers: 1,
    limits,
    service: service.resp || service.grpc ? service : { http: ANY_PORT, ...service },
    ...settings,
  };
  const files = { 'policy.yaml': JSON.stringify(policy) };
  const server = await startHeadgate(t, ['run', 'policy.yaml'], { files, ...options });
  server.post = (path, body, more) => postJson(server.port, path, body, more);
  server.check = (body, more) => server.post('/v1/check', body, more);
  server.settle = (body, more) => server.post('/v1/settle', body, more);
  /** Reloads with these settings changed. */
  server.change = async (changes) => {
    await writeFile(join(server.folder, 'policy.yaml'), JSON.stringify({ ...policy, ...changes }));
    return server.reload();
  };
  return server;
}

/** `body` is an object, or text as it is. The response gains `json`. */
export async function postJson(port, path, body, options) {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const response = await request({ port, path, body: text, ...options });
  return { ...response, json: JSON.parse(response.body) };
}

/** A RESP command, for a Wire. */
export function command(...words) {
  return `*${words.length}\r\n${words.map((word) => `$${String(word).length}\r\n${word}\r\n`).join('')}`;
}
