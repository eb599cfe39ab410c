# Each address may send 20 requests at once, as a page that loads does, and then 5 a second.
listen: ${LISTEN:-127.0.0.1:8080}

limits:
  per-address:
    rate: 5/s
    burst: 20

routes:
  - match: /*
    limits: [per-address]
    upstream: ${UPSTREAM:-http://127.0.0.1:3000}
