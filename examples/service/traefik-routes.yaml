# Traefik's dynamic configuration:
#   traefik --entrypoints.web.address=127.0.0.1:8000 --providers.file.filename=traefik-routes.yaml
http:
  routers:
    site:
      rule: PathPrefix(`/`)
      middlewares: [headgate]
      service: site
  middlewares:
    headgate:
      forwardAuth:
        address: http://127.0.0.1:8082/v1/forward-auth
        authResponseHeaders: [X-User, X-Tenant]
  services:
    site:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
