# A dynamic configuration, for the file provider.
http:
  routers:
    app:
      rule: PathPrefix(`/`)
      middlewares: [drop-client-id, tokenweir]
      service: app

  middlewares:
    # An empty value removes the header, so a client cannot choose its own id.
    drop-client-id:
      headers:
        customRequestHeaders:
          X-Client-Id: ""
    tokenweir:
      forwardAuth:
        address: http://127.0.0.1:8700/v1/auth
        trustForwardHeader: false

  services:
    app:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
