# A limit for each address and endpoint: 10 calls a minute.
#
# In Resilience4j this is one RateLimiter for each address and endpoint, with limitForPeriod: 10,
# limitRefreshPeriod: 1m and timeoutDuration: 0. Its windows start when the limiter is made; these
# start on the minute.
listen: ${LISTEN:-127.0.0.1:8080}

upstreams:
  api: ${UPSTREAM:-http://127.0.0.1:3000}

limits:
  per-endpoint:
    rate: 10/min
    algorithm: fixed_window
    key: [ip, route] # /orders/1 and /orders/2 are one route; `path` would count them apart

routes:
  - {name: products, match: GET /products, limits: [per-endpoint], upstream: api}
  - {name: order, match: "GET /orders/{id}", limits: [per-endpoint], upstream: api}
  - {name: checkout, match: POST /orders, limits: [per-endpoint], upstream: api}
  - {name: other, match: /*, limits: [per-endpoint], upstream: api}
