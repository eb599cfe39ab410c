# The gateway of scripts/demo, which fills in the two addresses.
listen: "${DEMO_LISTEN}"

upstreams:
  api: {servers: "${DEMO_API}"}

limits:
  # Each address may send 20 at once, and 5 a second from then on.
  per-address: {rate: 5/s, burst: 20, key: ip}

  # Never more than 5 attempts in any minute.
  logins: {rate: 5/min, algorithm: sliding_log, key: ip}

  # A burst waits its turn, so the API sees a steady 4 a second.
  webhook-queue: {rate: 4/s, algorithm: leaky_bucket, queue: 5, key: global}

routes:
  - {name: login, match: POST /login, limits: [logins], upstream: api}
  - {name: webhooks, match: POST /webhooks, limits: [webhook-queue], upstream: api}
  - {name: rest, match: /*, limits: [per-address], upstream: api}
