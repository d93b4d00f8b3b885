# The organisation of the fleet's repositories and teams. `moorage init --update` carries it into CODEOWNERS.
config:
  github:owner: acme
  moorage:github:
    fleetRepository: moorage
    platformTeam: platform
