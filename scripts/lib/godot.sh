# shellcheck shell=bash
GODOT=${GODOT:-godot}

godot_crate=(--locked --manifest-path sdk/godot/extension/Cargo.toml --target-dir target/godot)

build_godot_addon() {
  cargo build --release "${godot_crate[@]}"
  install_godot_addon release
}

# Godot's bindings take minutes to compile, so one debug build under clippy serves for both the lint and the tests.
build_and_lint_godot_addon() {
  RUSTC_WORKSPACE_WRAPPER=clippy-driver cargo rustc "${godot_crate[@]}" -- -D warnings
}

# install_godot_addon PROFILE puts the extension in sdk/godot/addons/throng, and has Godot take note of it.
install_godot_addon() {
  mkdir -p sdk/godot/addons/throng/bin sdk/godot/.godot
  # A new file, since a running editor has the old one mapped.
  rm -f sdk/godot/addons/throng/bin/*
  find "target/godot/$1" -maxdepth 1 -name '*throng_godot.*' \( -name '*.so' -o -name '*.dylib' -o -name '*.dll' \) \
    -exec cp {} sdk/godot/addons/throng/bin \;
  echo res://addons/throng/throng.gdextension >sdk/godot/.godot/extension_list.cfg
}

# Of Debian's releases only unstable has Godot 4. It is unpacked under target/ with all its libraries, the C library too,
# so the system is left as it is.
fetch_godot() {
  command -v "$GODOT" >/dev/null && return
  local home=$PWD/target/godot-engine libraries mirror package
  libraries=$home/tree/usr/lib/$(gcc -print-multiarch)
  GODOT=$home/godot
  [[ -x $GODOT ]] && return
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' || echo http://deb.debian.org/debian/)
  mkdir -p "$home"/{lists,archives}/partial "$home/tree"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" >"$home/sources.list"
  local private=(-qq -o "Dir::Etc::SourceList=$home/sources.list" -o Dir::Etc::SourceParts=/dev/null -o "Dir::Cache=$home"
    -o "Dir::State::Lists=$home/lists" -o Dir::State::status=/dev/null)
  apt-get "${private[@]}" update
  apt-get "${private[@]}" --download-only --no-install-recommends install godot
  for package in "$home"/archives/*.deb; do dpkg --extract "$package" "$home/tree"; done
  cat >"$GODOT" <<END
#!/bin/sh
exec "$(echo "$libraries"/ld-linux*)" --library-path "$libraries:$libraries/pulseaudio" "$(find "$home/tree" -type f -name godot -perm -u+x)" "\$@"
END
  chmod +x "$GODOT"
}
