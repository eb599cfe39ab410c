# The gateway of scripts/demo, which fills in the addresses and the token.
listen: "${DEMO_LISTEN}"
admin: {listen: "${DEMO_ADMIN}", token: "${DEMO_TOKEN}"}

upstreams:
  api: {servers: "${DEMO_API}", max_concurrency: 12, max_wait: 400ms}

auth:
  api_keys: # each key is "demo-" and its user's name
    - {id: ann-key, user: ann, tenant: acme,
       sha256: "cc95fdbd8c1e6f6f78b32e93d6b8d3713761748e8f6f865ae0f8e1572e2107d4"}
    - {id: bob-key, user: bob, tenant: acme,
       sha256: "cfdd601be826835d6a59c993254eb5786da08ee32379b680795ebe708f0060f9"}
    - {id: carla-key, user: carla, tenant: globex,
       sha256: "91676dab4bcb27ec9c3a7bc1cf74593e2a7d5d815e133a4f8f4f735652da7db5"}
    - {id: sync-job-key, user: sync-job, tenant: globex,
       sha256: "6a7fdb1d376bc932f61261e30c37b230fd54636ded00501ccd9045843ac47fd5"}
    - {id: crawler-key, user: crawler, tenant: initech,
       sha256: "fc61d2a58e8b9910234ad169232aa44ae49c8bd8f1ff1a904dd8eb3e567b6eb6"}

limits:
  # Each address may send 20 at once, and 5 a second from then on.
  per-address: {rate: 5/s, burst: 20, key: ip}

  # Never more than 5 attempts in any minute.
  logins: {rate: 5/min, algorithm: sliding_log, key: ip}

  # A burst waits its turn, so the API sees a steady 4 a second.
  webhook-queue: {rate: 4/s, algorithm: leaky_bucket, queue: 5, key: global}

  per-user: {rate: 3/s, burst: 6, key: user}

  # A limit on trial: it only counts what it would refuse.
  per-tenant: {rate: 5/s, burst: 10, key: tenant, shadow: true}

  # It shrinks while the API is overloaded.
  searches: {rate: 60/s, key: global, brownout: 50%}

routes:
  - {name: login, match: POST /login, limits: [logins], upstream: api, priority: critical}
  - {name: webhooks, match: POST /webhooks, limits: [webhook-queue], upstream: api}
  - {name: orders, match: /orders, auth: api_key, limits: [per-user, per-tenant], upstream: api}
  - {name: search, match: /search, limits: [searches], upstream: api}
  - {name: reports, match: /reports, upstream: api, priority: low}
  - {name: rest, match: /*, limits: [per-address], upstream: api}
