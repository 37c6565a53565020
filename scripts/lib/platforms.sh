# shellcheck shell=bash
# Sets cargo up for WebAssembly, Arm or Windows, for the scripts that source this after tools.sh.

# sdk/js/src/throng.wasm is compared byte for byte, so it must always be built with this version.
cross_rust_version=1.96.0

cross_rust() {
  conda "rust-$cross_rust_version" {rust,rust-src,rust-std-wasm32-unknown-unknown}="$cross_rust_version"
}

use_target() {
  cross_rust >&2
  export CARGO_BUILD_TARGET=$1 CARGO_TARGET_DIR=$PWD/target/platforms
  export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
  # Lets this stable compiler take -Z options.
  export RUSTC_BOOTSTRAP=1
}

use_wasm() { use_target wasm32-unknown-unknown; }

# conda-forge has no standard library for the next two, so cargo compiles one.
use_arm() {
  debian aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu libc6-dev-arm64-cross
  debian qemu-aarch64 qemu-user
  use_target aarch64-unknown-linux-gnu
  export CARGO_UNSTABLE_BUILD_STD=std,panic_unwind QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
}

use_windows() {
  debian x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32
  debian wine wine wine64
  use_target x86_64-pc-windows-gnu
  export CARGO_UNSTABLE_BUILD_STD=std,panic_unwind CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
  export WINEPREFIX=$PWD/target/wine/prefix WINEPATH=$PWD/target/wine WINEDEBUG=-all
  mkdir -p "$WINEPATH"
  x86_64-w64-mingw32-gcc -shared -o "$WINEPATH/bcryptprimitives.dll" tests/platforms/process_prng.c -lbcrypt
}
