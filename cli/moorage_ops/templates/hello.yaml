# yaml-language-server: $schema=../schemas/registry.json
system: hello
owner: team-hello
environments: {dev: {}, staging: {}, prod: {}}

components:
  web:
    type: service
    image: ghcr.io/stefanprodan/podinfo  # its version is in pins/hello/
    port: 9898
    probes: {liveness: /healthz, readiness: /readyz}
    expose: true
    uses: [db]
    env:
      PODINFO_UI_MESSAGE: Hello from Moorage
    instances: {dev: {}, staging: {}, prod: {replicas: 2}}

resources:
  db: {type: database}
