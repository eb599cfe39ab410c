# The sample API behind scripts/demo: a second headgate that only answers.
listen: 127.0.0.1:0
workers: 1
log: {access: "off"}

routes:
  - {name: products, match: GET /products, respond: {status: 200, body: "[\"hat\", \"scarf\"]\n"}}
  - {name: login, match: POST /login, respond: {status: 401, body: "Wrong password\n"}}
  - {name: webhooks, match: POST /webhooks, respond: {status: 202, body: "Accepted\n"}}
