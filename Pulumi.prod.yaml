config:
  moorage:cluster:
    tier: upper
    context: prod
    environments: [staging, prod]
    operators: {cloudnative-pg: install, nack: install, external-secrets: provided}
    domain: prod.example.com
    gateway: {name: public, namespace: gateway}
    secretStore: {name: vault, kind: ClusterSecretStore}
