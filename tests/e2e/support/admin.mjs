// A gateway with an admin listener, and the two ways to reach it.
import { join } from 'node:path';
import { request } from './client.mjs';
import { runHeadgate, startGateway } from './gateway.mjs';

export const TOKEN = 'a-token-for-tests';

/**
 * Adds `adminPort`; api(method, path, body), whose answer has `json`; and cli(command, ...args), which
 * puts the policy file after the command, as in cli('key show', 'per-user', 'ann').
 */
export async function withAdmin(t, gateway, { token = TOKEN, env } = {}) {
  const port = Number((await gateway.printed(/admin on 127\.0\.0\.1:(\d+)/))[1]);
  async function api(method, path, body, headers = {}) {
    const text = typeof body === 'object' ? JSON.stringify(body) : body;
    const response = await request({
      port,
      method,
      path,
      body: text,
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
    return { ...response, json: response.body.startsWith('{') ? JSON.parse(response.body) : undefined };
  }
  const cli = (command, ...args) =>
    runHeadgate(t, [...command.split(' '), join(gateway.folder, 'policy.yaml'), ...args, `--admin=127.0.0.1:${port}`], {
      env: { STATE_DIRECTORY: join(gateway.folder, 'state'), ...env },
    });
  return Object.assign(gateway, { adminPort: port, api, cli });
}

/** `settings` with an admin listener and, unless it has routes, one that answers 200 under every limit. */
export function operatedPolicy(settings) {
  const auth = settings.auth && ['api_key', 'anonymous'];
  const routes = [{ name: 'api', match: '/*', auth, limits: Object.keys(settings.limits ?? {}), respond: {} }];
  return { admin: { listen: '127.0.0.1:0', token: TOKEN }, routes, ...settings };
}

export async function startOperated(t, settings, options) {
  return withAdmin(t, await startGateway(t, operatedPolicy(settings), options));
}
