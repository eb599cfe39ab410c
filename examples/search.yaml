# Search as you type: a generous burst for the keystrokes, and a low rate against scraping.
listen: ${LISTEN:-127.0.0.1:8080}

upstreams:
  api: ${UPSTREAM:-http://127.0.0.1:3000}

# The page's script can read Retry-After, and so knows how long to pause.
cors: {origins: [https://www.example.com]}

limits:
  search: {rate: 30/min, burst: 60}
  searches-at-once: {algorithm: concurrency, max: 4}

routes:
  - {name: search, match: GET /search, limits: [search, searches-at-once], upstream: api}
  - {name: other, match: /*, upstream: api}
