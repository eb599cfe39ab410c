# A monthly quota of tokens for each tenant, before a streaming language-model API.
listen: ${LISTEN:-127.0.0.1:8080}

upstreams:
  model: ${UPSTREAM:-http://127.0.0.1:3000}

auth:
  api_keys: {file: "${API_KEYS:-keys/api-keys.yaml}"}

# A model may think for minutes before its first word.
timeouts: {stall: 10min}

limits:
  # A request is charged the most that it may use, and then what it did use.
  tokens:
    rate: 1000000/month
    key: tenant
    cost: {from: "body:max_tokens", default: 4000}
    settle: json:usage.total_tokens
    refund: [4xx, 5xx]
    plans:
      pro: {rate: 50000000/month}
  streams: {algorithm: concurrency, max: 8, key: tenant}

routes:
  - name: completions
    match: POST /v1/chat/completions
    auth: api_key
    limits: [tokens, streams]
    upstream: model
