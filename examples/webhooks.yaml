# Partners send webhooks in bursts. Each partner's are held, and reach the API in order at a steady
# 10 a second. One that would wait more than 5 seconds gets 429, and the partner sends it again.
listen: ${LISTEN:-127.0.0.1:8080}

auth:
  api_keys: {file: "${API_KEYS:-keys/api-keys.yaml}"}

limits:
  webhooks: {rate: 10/s, algorithm: leaky_bucket, queue: 50, key: tenant}

routes:
  - name: webhooks
    match: POST /hooks/*
    auth: api_key
    limits: [webhooks]
    upstream: ${UPSTREAM:-http://127.0.0.1:3000}
