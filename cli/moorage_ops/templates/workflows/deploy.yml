name: deploy
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read

jobs:
  stacks:
    if: vars.MOORAGE_LIVE == 'true'
    uses: ./.github/workflows/stacks.yml

  deploy:
    needs: stacks
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.stacks.outputs.names) }}
    # One at a time, and never cancelled midway. A run that is dropped while it waits is covered by the next.
    concurrency:
      group: deploy-${{ matrix.stack }}
      cancel-in-progress: false
    permissions:
      contents: read
      id-token: write
    uses: ./.github/workflows/deploy-stack.yml
    with:
      stack: ${{ matrix.stack }}
    secrets: inherit

  repositories:
    if: vars.MOORAGE_REPOSITORIES == 'true'
    runs-on: ubuntu-latest
    environment: github
    concurrency:
      group: deploy-github
      cancel-in-progress: false
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v7
        with:
          ref: main
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          live: true
      - uses: ./.github/actions/credentials
        with:
          variables: ${{ toJSON(vars) }}
      - uses: actions/create-github-app-token@v3
        id: app
        with:
          app-id: ${{ vars.MOORAGE_ADMIN_APP_ID }}
          private-key: ${{ secrets.MOORAGE_ADMIN_APP_KEY }}
          owner: ${{ github.repository_owner }}
      - run: moorage up "$(grep -l '^[^#]*moorage:github' Pulumi.*.yaml | cut -d. -f2)" --yes
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
