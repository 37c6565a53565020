name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {os: ubuntu-22.04, name: linux-x86_64}
          - {os: ubuntu-22.04-arm, name: linux-aarch64}
          - {os: macos-latest, name: macos-aarch64}
          - {os: windows-latest, name: windows-x86_64, suffix: .exe}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked -p throng
      - run: tar -czf "throng-$GITHUB_REF_NAME-${{ matrix.name }}.tar.gz" LICENSE-* -C target/release "throng${{ matrix.suffix }}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: throng-*.tar.gz
  publish:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Push the image, and package a chart that names it
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build -t "$image:$version" .
          docker push "$image:$version"
          sed -i "s|repository: throng|repository: $image|" charts/throng/values.yaml
          helm package charts/throng --version "$version" --app-version "$version" -d dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
