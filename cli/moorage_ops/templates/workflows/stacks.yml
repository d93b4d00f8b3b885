name: stacks
on:
  workflow_call:
    outputs:
      names:
        description: The clusters' stacks, as a JSON list
        value: ${{ jobs.list.outputs.names }}
permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: list
        run: |
          names=$(printf '%s\n' Pulumi.*.yaml | jq -Rnc '[inputs | .[7:-5] | select(. != "github")]')
          echo "names=$names" >> "$GITHUB_OUTPUT"
