// Which route a request takes, however its path is spelled.
import { assert, exchange, get, head, startGateway, startProxy, startUpstream, test } from './support/index.mjs';

function startNamedRoutes(t, routes) {
  return startGateway(t, { routes: routes.map((route) => ({ ...route, respond: { status: 200, body: route.name } })) });
}

async function routeOf(t, gateway, methodAndPath, host = 'api.test') {
  const { status, body } = await exchange(t, gateway, head(`${methodAndPath} HTTP/1.1`, `Host: ${host}`));
  return status === 200 ? body : status;
}

test('the first route that matches method, host and path wins, and none is 404', async (t) => {
  const gateway = await startNamedRoutes(t, [
    { name: 'staff', match: '/users/*', host: 'staff.test' },
    { name: 'me', match: 'GET /users/me' },
    { name: 'post', match: 'POST /users/{id}/posts' },
    { name: 'user', match: '/users/{id}' },
    { name: 'files', match: '/files/*' },
  ]);
  for (const [request, expected, host] of [
    ['GET /users/me', 'me'],
    ['PUT /users/me', 'user'],
    ['GET /users/7?tab=posts', 'user'],
    ['POST /users/7/posts', 'post'],
    ['GET /users/7/posts', 404],
    ['GET /users', 404],
    ['GET /files', 'files'],
    ['DELETE /files/a/b.txt', 'files'],
    ['GET /filesystem', 404],
    ['GET /users/me', 'staff', 'staff.test'],
    ['GET /users/me', 'staff', 'STAFF.test:8080'],
    ['GET /users/me', 'staff', 'staff.test.'],
  ]) {
    assert.equal(await routeOf(t, gateway, request, host), expected, `${request} at ${host}`);
  }
  assert.equal(await gateway.statusOf('/users/me', { method: 'HEAD' }), 200);
});

test('no spelling of a path escapes its route', async (t) => {
  const gateway = await startNamedRoutes(t, [
    { name: 'login', match: '/auth/login' },
    { name: 'rest', match: '/*' },
  ]);
  for (const path of [
    '/AUTH/Login',
    '/auth/login/',
    '//auth///login',
    '/auth;a=1/login;jsessionid=2',
    '/%61uth/%6C%6fgin',
    '/auth/./login',
    '/x/../auth/login',
    '/x/%2e%2E/auth/login',
    '/auth/login?/../x',
    'http://api.test/auth/login',
  ]) {
    assert.equal(await routeOf(t, gateway, `GET ${path}`), 'login', path);
  }
  for (const path of ['/x/..%2Fauth/login', '/x/..%5cauth/login', '/x/..\\auth/login', '/x/..;/auth/login']) {
    assert.equal(await routeOf(t, gateway, `GET ${path}`), 400, path);
  }
});

test('dot segments are resolved before forwarding, and the rest is left alone', async (t) => {
  const upstream = await startUpstream(t);
  const gateway = await startProxy(t, upstream);
  for (const path of ['/a/b/../C/./d?e=/../f', '/a/%2e%2e/b', '/A//b%2Fc/..d/']) await exchange(t, gateway, get(path));

  assert.deepEqual(upstream.paths(), ['/a/C/d?e=/../f', '/b', '/A//b%2Fc/..d/']);
});

test('respond gives its status and body', async (t) => {
  const gateway = await startGateway(
    t,
    `
    routes:
      - {name: gone, match: /v1/*, respond: {status: 410, body: "Use /v2 – merci"}}
      - {name: ping, match: /ping, respond: {status: 204}}`,
  );

  const gone = await gateway.request('/v1/users');
  assert.deepEqual([gone.status, gone.body], [410, 'Use /v2 – merci']);
  const ping = await gateway.request('/ping');
  assert.deepEqual([ping.status, ping.headers['content-length']], [204, undefined]);
});

test('each route goes to its own upstream', async (t) => {
  const [users, orders] = [await startUpstream(t), await startUpstream(t)];
  const gateway = await startGateway(
    t,
    `
    upstreams:
      users: {servers: ${users.url}}
    routes:
      - {name: users, match: /users/*, upstream: users}
      - {name: orders, match: /orders/*, upstream: ${orders.url}}`,
  );
  for (const path of ['/users/1', '/orders/2', '/users/3']) await gateway.request(path);

  assert.deepEqual([users.paths(), orders.paths()], [['/users/1', '/users/3'], ['/orders/2']]);
});

test('a hidden slash that spells another route is 400, and otherwise a character', async (t) => {
  const gateway = await startNamedRoutes(t, [
    { name: 'login', match: '/auth/login' },
    { name: 'admin', match: '/admin/*' },
    { name: 'package', match: '/packages/{name}' },
    { name: 'delete', match: '/packages/{name}/delete' },
    { name: 'version', match: '/packages/{name}/{version}' },
    { name: 'rest', match: '/*' },
  ]);
  for (const [path, expected] of [
    ['/auth%2Flogin', 400],
    ['/%2fauth/login', 400],
    ['/auth/login%2F', 400],
    ['/auth\\login', 400],
    ['/admin%5Cusers', 400],
    ['/packages/x%2Fdelete', 400],
    ['/packages/@scope%2Fx', 'package'],
    ['/packages/@scope%2Fx/delete', 'delete'],
    ['/admin/a%2Fb', 'admin'],
    ['/other%2Flogin', 'rest'],
    ['/%2F', 'rest'],
  ]) {
    assert.equal(await routeOf(t, gateway, `GET ${path}`), expected, path);
  }
});
