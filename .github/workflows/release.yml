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
          - {os: ubuntu-22.04, name: linux-x86_64, prefix: lib, shared: so, static: a}
          - {os: ubuntu-22.04-arm, name: linux-aarch64, prefix: lib, shared: so, static: a}
          - {os: macos-latest, name: macos-aarch64, prefix: lib, shared: dylib, static: a}
          - {os: windows-latest, name: windows-x86_64, suffix: .exe, shared: dll, static: lib}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked -p throng -p throng-c
      - run: cargo build --release --locked --manifest-path sdk/godot/extension/Cargo.toml --target-dir target/godot
      - run: scripts/smoke-test target/release/throng
      - name: Pack the binary and the SDKs
        env:
          EDITION: ${{ github.ref_name }}-${{ matrix.name }}
          C_LIBRARY: target/release/${{ matrix.prefix }}throng_c
        run: |
          tar -czf "throng-$EDITION.tar.gz" LICENSE-* -C target/release "throng${{ matrix.suffix }}"
          mkdir -p sdk/c/lib sdk/godot/addons/throng/bin
          # On Windows, the first of these also takes the import library.
          cp "$C_LIBRARY.${{ matrix.shared }}"* "$C_LIBRARY.${{ matrix.static }}" sdk/c/lib
          tar -czf "throng-c-$EDITION.tar.gz" LICENSE-* -C sdk/c include lib examples
          cp "$C_LIBRARY.${{ matrix.shared }}" sdk/csharp/Runtime/Plugins
          tar -czf "throng-csharp-$EDITION.tar.gz" LICENSE-* -C sdk csharp
          cp "target/godot/release/${{ matrix.prefix }}throng_godot.${{ matrix.shared }}" sdk/godot/addons/throng/bin
          tar -czf "throng-godot-$EDITION.tar.gz" LICENSE-* -C sdk/godot addons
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
      - run: cp LICENSE-* sdk/js && npm pack ./sdk/js --pack-destination dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
