# docs/contributing/testing.md lists the variables and the secret that this needs.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    # For pipefail.
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check the settings and the tag
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
        run: |
          : "${REGISTRY:?set this repository variable}" "${REGISTRY_USER:?set this repository variable}"
          has() { grep --quiet --line-regexp --fixed-strings "$2" "$1" || { echo "::error file=$1::expected $2"; exit 1; }; }
          version=${GITHUB_REF_NAME#v}
          has Cargo.toml "version = \"$version\""
          has deploy/chart/Chart.yaml "version: $version"
          has deploy/chart/Chart.yaml "appVersion: $version"

  test:
    needs: check
    uses: ./.github/workflows/ci.yaml

  build:
    needs: check
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install the Rust that the tests use
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal
          rustup default "$rust"
      - name: Build the image and the binary
        env:
          ARCH: ${{ matrix.arch }}
          BUILDER: buildah
        run: |
          mkdir -p images files
          PROGRAM=troupe deploy/build-image localhost/troupe
          ./troupe --version
          buildah push localhost/troupe "oci-archive:images/$ARCH.tar"
          tar --create --gzip --file "files/troupe-${GITHUB_REF_NAME#v}-linux-$ARCH.tar.gz" troupe LICENSE
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.arch }}
          path: |
            images
            files

  # Nothing leaves GitHub until the tests and both builds have passed.
  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Log in
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          buildah login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_PASSWORD"
          helm registry login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_PASSWORD"
      - name: Push the images, under one name
        run: |
          buildah manifest create release
          for image in images/*.tar; do buildah manifest add release "oci-archive:$image"; done
          buildah manifest push --all release "docker://$REGISTRY/troupe:${GITHUB_REF_NAME#v}"
      - name: Push the chart, with that image as its default
        run: |
          sed --in-place "s|^  repository: troupe$|  repository: $REGISTRY/troupe|" deploy/chart/values.yaml
          helm template deploy/chart | grep --fixed-strings "$REGISTRY/troupe:${GITHUB_REF_NAME#v}"
          helm package deploy/chart --destination files
          helm push files/troupe-*.tgz "oci://$REGISTRY/charts"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd files && sha256sum troupe-* >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes files/*
