# The organisation of the fleet's repositories and teams. `moorage init --update` carries it into CODEOWNERS.
config:
  github:owner: @ORGANIZATION@
  moorage:github:
    fleetRepository: @PROJECT@
    platformTeam: platform
