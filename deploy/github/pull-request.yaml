# Checks the manifests of a pull request, and shows which requests it would change. It needs no cluster and no secret.
#
# Copy it to .github/workflows, and set the repository variable TROUPE_URL to a release's archive for linux-amd64.
name: Routes

on:
  pull_request:

permissions:
  contents: read

defaults:
  run:
    # For pipefail.
    shell: bash

jobs:
  routes:
    runs-on: ubuntu-24.04
    env:
      # The folder that holds the manifests. For Kustomize or Helm, build each side into a file, and pass those.
      MANIFESTS: manifests
      # If the chart is given settings, such as gateway.externalNames, name a file of them here.
      # TROUPE_CONFIG: troupe.yaml
    steps:
      # This is the merge of the pull request. Its first parent is what it would be merged into.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Check out the base
        run: |
          git worktree add "$RUNNER_TEMP/base" HEAD^
          mkdir -p "$RUNNER_TEMP/base/$MANIFESTS"
      - name: Install troupe
        env:
          TROUPE_URL: ${{ vars.TROUPE_URL }}
        run: |
          mkdir "$RUNNER_TEMP/bin"
          curl --fail --silent --show-error --location "$TROUPE_URL" | tar --extract --gzip --directory "$RUNNER_TEMP/bin" troupe
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - name: Fail on a new mistake
        run: troupe render --base "$RUNNER_TEMP/base/$MANIFESTS" -f "$MANIFESTS" --strict -o summary
      - name: Show which requests change
        if: ${{ !cancelled() }}
        run: |
          troupe diff --base "$RUNNER_TEMP/base/$MANIFESTS" -f "$MANIFESTS" --fail-on outage,exposure,takeover -o markdown |
            tee --append "$GITHUB_STEP_SUMMARY"
