# headgate beside another proxy, or beside your own code. It forwards nothing itself.
service:
  http: 127.0.0.1:8082 # /v1/check, /v1/settle and /v1/forward-auth
  resp: 127.0.0.1:6380 # CL.THROTTLE and HG.CHECK
  grpc: 127.0.0.1:8083 # Envoy's rate limit service
  descriptors:
    - {domain: edge, match: [remote_address], limit: per-ip}

limits:
  per-ip: {rate: 30/min, burst: 5, key: ip}
  per-user: {rate: 5/s, burst: 20, key: user, plans: {pro: {rate: 50/s, burst: 200}}}

# Forward-auth decides by these.
routes:
  - {name: site, match: /*, limits: [per-ip]}
