listen: [127.0.0.1:8080, {address: "[::1]:0"}]
workers: ${WORKERS:-2}
trusted_proxies: [10.0.0.0/8]
ip: {deny: [203.0.113.0/24], allow: "::/0, 1.1.1.1-1.1.1.9"}
log: {access: off, format: json}
timeouts: {header: 10s}
cors: {origins: ["https://*.a.test:443"], credentials: true}
upstreams: {api: {servers: [http://127.0.0.1:3000]}}
auth:
  api_keys: [{id: a, sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08, scopes: [r]}]
  jwt: {secret: s, issuer: [a], claims: {tenant: org.id}}
tenants: {acme: {plan: pro}}
limits:
  a: &a {rate: 5/s, burst: 20, key: [user, param:id], plans: {pro: {rate: 50/s}, staff: unlimited}}
  b: {<<: *a, key: claim:x, exempt: [10.0.0.1, user: ann], memory: 1.5MB}
  c: {rate: 100/day, timezone: UTC, cost: {from: "body:n", default: 5}, everywhere: true}
  d: {rate: 2/s, algorithm: leaky_bucket, queue: 5, missing: skip}
routes:
  - {name: h, match: "GET|POST /h", host: ["*.a.test"], respond: {body: "{}", headers: {X: y}}}
  - {match: ["/u/{id}/*", /v], auth: [jwt, api_key], scopes: r, limits: [a, b, d], upstream: api}
