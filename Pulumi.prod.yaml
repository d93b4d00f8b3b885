config:
  moorage:cluster:
    tier: upper
    context: prod
    environments: [staging, prod]
    operators:
      cloudnative-pg: install
      barman-cloud: install
      nack: install
      velero: install
      prometheus-operator: install
      sloth: install
      cert-manager: provided
      external-secrets: provided
    domain: prod.example.com
    gateway: {name: public, namespace: gateway}
    monitoring:
      smtp: {host: "smtp.example.com:587", from: alerts@example.com}
    secretStore: {name: vault, kind: ClusterSecretStore}
