# yaml-language-server: $schema=schemas/policy.json
# The platform team's rules. Replace each `any` before other teams join.

owners: any      # {team-orders: {group: orders-developers}}
registries: any  # [ghcr.io/acme/]
domains: any     # [example.com]

profiles:
  small: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 512Mi}}
  medium: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 1Gi}}
  large: {requests: {cpu: 1, memory: 2Gi}, limits: {memory: 4Gi}}
defaultProfile: small

# To delete data, first deploy an entry like this one. Remove the resource in a second merge.
# deletions:
#   - {system: hello, environment: dev, resource: db, expires: 2027-01-31}
