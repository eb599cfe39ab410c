# The sample API behind scripts/demo: a second headgate that only answers.
listen: 127.0.0.1:0
workers: 1
log: {access: "off"}

# These stand in for a database, which slows down under load and then fails.
limits:
  index: {rate: 15/s, algorithm: leaky_bucket, queue: 3, key: global, status: 503}
  warehouse: {rate: 10/s, algorithm: leaky_bucket, queue: 50, key: global, status: 503}

routes:
  - {name: orders, match: GET /orders, respond: {status: 200, body: "[]\n"}}
  - {name: search, match: GET /search, limits: [index], respond: {status: 200, body: "[]\n"}}
  - {name: reports, match: GET /reports, limits: [warehouse], respond: {status: 200, body: "{}\n"}}
  - {name: products, match: GET /products, respond: {status: 200, body: "[\"hat\", \"scarf\"]\n"}}
  - {name: login, match: POST /login, respond: {status: 401, body: "Wrong password\n"}}
  - {name: webhooks, match: POST /webhooks, respond: {status: 202, body: "Accepted\n"}}
