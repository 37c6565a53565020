# shellcheck shell=bash
# Makes images from programs on this machine, so that checks need no registry.

source scripts/lib/tools.sh
debian busybox busybox-static
debian redis-server redis-server
debian jq jq
[[ -n ${THRONG:-} ]] || cargo build --release --locked --quiet
throng=${THRONG:-${CARGO_TARGET_DIR:-target}/release/throng}

# stand_in IMAGE PROGRAMS [flags for `docker import`...] holds a shell, these programs and their libraries.
stand_in() {
  local root program
  root=$(mktemp -d)
  chmod 755 "$root"
  mkdir -p "$root/bin"
  for program in busybox $2; do
    program=$(command -v "$program")
    [[ $program == "$throng" ]] || cp "$program" "$root/bin/"
    { ldd "$program" 2>/dev/null || true; } | { grep -oP '/\S+' || true; } | xargs -r cp -L --parents -t "$root"
  done
  for program in sh cat grep rm tar wget; do ln -s busybox "$root/bin/$program"; done
  tar -C "$root" -c . | docker import -c 'ENV PATH=/bin:/usr/local/bin' "${@:3}" - "$1" >/dev/null
  rm -r "$root"
}

# throng_image IMAGE runs the Dockerfile's last stage on the binary that is built already.
throng_image() {
  local root
  root=$(mktemp -d)
  mkdir -p "$root/out/secrets"
  cp "$throng" "$root/out/throng"
  cp /etc/ssl/certs/ca-certificates.crt "$root/out/"
  tar -C "$root" -c out | docker import - "$1-build" >/dev/null
  rm -r "$root"
  stand_in "$1-base" "$throng"
  sed -n '/^FROM .*RUNTIME_IMAGE/,$p' Dockerfile | sed "s|\${RUNTIME_IMAGE}|$1-base|; s|--from=build|--from=$1-build|" |
    docker build -q -t "$1" - >/dev/null
  docker rmi "$1-build" "$1-base" >/dev/null
}

# unharmed REPORT
unharmed() {
  jq -c '{connected, disconnects, resumes, corrections_by_reason, rollback_m_max, gap_ms: .snapshot_gap_ms.max,
    bots_late_ms: .generator.lateness_ms.max}' "$1"
  jq -e '.connected == .bots and .disconnects == 0 and .rollback_m_max < 0.02' "$1" >/dev/null
}

# eventually COMMAND... waits up to two minutes for it to succeed.
eventually() {
  for _ in $(seq 240); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.5
  done
  echo "this never held: $*" >&2
  "$@"
}
