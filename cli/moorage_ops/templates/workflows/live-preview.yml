# Has credentials, so it runs only the base branch's code. The pull request is never checked out:
# Moorage reads its entries, pins and policy straight from git's objects.
name: live preview
on:
  pull_request_target:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: live-preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  stacks:
    if: vars.MOORAGE_LIVE == 'true'
    uses: ./.github/workflows/stacks.yml

  preview:
    needs: stacks
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(needs.stacks.outputs.names) }}
    runs-on: ubuntu-latest
    environment: ${{ matrix.stack }}-preview
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: ./.github/actions/setup
        with:
          live: true
      - uses: ./.github/actions/credentials
        with:
          variables: ${{ toJSON(vars) }}
      - name: Preview the merge
        env:
          STACK: ${{ matrix.stack }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          git fetch --quiet origin "$COMMIT"
          # With a conflict it still names a tree, whose markers the comment then reports.
          merged=$(git merge-tree --write-tree HEAD "$COMMIT" | head -n 1) || true
          moorage comment --stack "$STACK" --data "$merged"
