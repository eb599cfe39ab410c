# A social app: daily quotas for posts and comments, and a brake on following people in bulk.
listen: ${LISTEN:-127.0.0.1:8080}

upstreams:
  api: ${UPSTREAM:-http://127.0.0.1:3000}

auth:
  jwt:
    jwks: ${JWKS:-https://id.example.com/jwks.json}
    issuer: https://id.example.com
    audience: social

limits:
  # A day is a calendar day. Add a timezone if your users' midnight is not UTC's.
  posts: {rate: 100/day, key: user}
  comments: {rate: 1000/day, key: user}
  # Any 60 minutes and any 24 hours, so that a bot gains nothing at midnight.
  follows-hourly: {rate: 50/h, algorithm: sliding_log, key: user}
  follows-daily: {rate: 400/day, algorithm: sliding_log, key: user}
  # Following and unfollowing one person, again and again, is a way to pester them.
  follows-of-one: {rate: 3/day, algorithm: sliding_log, key: [user, "param:id"]}
  # Visitors who are not signed in are counted by their address.
  browsing: {rate: 10/s, burst: 100, key: user}

routes:
  - {name: post, match: POST /posts, auth: jwt, limits: [posts], upstream: api}
  - name: comment
    match: POST /posts/{id}/comments
    auth: jwt
    limits: [comments]
    upstream: api
  - name: follow
    match: POST /users/{id}/follow
    auth: jwt
    limits: [follows-hourly, follows-daily, follows-of-one]
    upstream: api
  - {name: browse, match: /*, auth: [jwt, anonymous], limits: [browsing], upstream: api}
