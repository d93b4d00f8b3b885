config:
  moorage:cluster:
    tier: dev
    context: dev
    environments: [dev]
    operators:
      cloudnative-pg: install
      nack: install
      cert-manager: install
      envoy-gateway: install
    domain: dev.example.com
    gateway: {name: public, namespace: gateway, install: true}
