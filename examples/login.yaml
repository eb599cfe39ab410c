# Login, password reset and one-time codes. Each has a limit by address, against one machine that
# tries many accounts, and one by account, against many machines that try one account.
listen: ${LISTEN:-127.0.0.1:8080}

upstreams:
  api: ${UPSTREAM:-http://127.0.0.1:3000}

max_inspected_body: 16KB # these forms are small

limits:
  login-address: {rate: 10/min, algorithm: sliding_window, key: ip}
  # Ann@Example.com and " ann@example.com" are one account, in JSON or in a form.
  login-account: &by-account
    rate: 5/15min
    algorithm: sliding_log
    key: body:email
    missing: reject
  reset-address: {rate: 10/h, algorithm: sliding_log, key: ip}
  reset-account: {<<: *by-account, rate: 3/h}
  code-address: {rate: 20/10min, algorithm: sliding_log, key: ip}
  code-account: {<<: *by-account, rate: 5/10min}

routes:
  - {name: login, match: POST /login, limits: [login-address, login-account], upstream: api}
  - {name: reset, match: POST /password-reset, limits: [reset-address, reset-account], upstream: api}
  - {name: code, match: POST /verify-code, limits: [code-address, code-account], upstream: api}
  - {name: other, match: /*, upstream: api}
