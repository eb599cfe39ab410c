# An API with plans. All of a tenant's keys share its rate and its monthly quota.
listen: ${LISTEN:-127.0.0.1:8080}

upstreams:
  api: ${UPSTREAM:-http://127.0.0.1:3000}

auth:
  api_keys: {file: "${API_KEYS:-keys/api-keys.yaml}"}

# A tenant that is not listed has its key's plan, or else each limit's own numbers.
tenants:
  acme: {plan: pro}
  globex: {plan: enterprise}

limits:
  tenant-rate:
    rate: 60/min
    burst: 10
    key: tenant
    plans:
      pro: {rate: 50/s, burst: 200}
      enterprise: {rate: 500/s, burst: 2000}
  tenant-quota:
    rate: 10000/month
    key: tenant
    plans:
      pro: {rate: 1000000/month}
      enterprise: unlimited
  reports:
    algorithm: concurrency
    max: 1
    key: tenant
    plans:
      pro: {max: 4}
      enterprise: {max: 16}

routes:
  - name: reports
    match: /reports/*
    auth: api_key
    scopes: [reports]
    limits: [tenant-rate, tenant-quota, reports]
    upstream: api
  - {name: api, match: /*, auth: api_key, limits: [tenant-rate, tenant-quota], upstream: api}
