# One limit for the whole system: 10,000 requests a second, from all clients together.
listen: ${LISTEN:-127.0.0.1:8080}

limits:
  system:
    rate: 10000/s
    key: global
    everywhere: true # every route applies it, without listing it
    status: 503      # the service is full; the client did nothing wrong

routes:
  - match: /*
    upstream: ${UPSTREAM:-http://127.0.0.1:3000}
