# shellcheck shell=bash
# Runs a cluster as separate processes on loopback, for the scripts that source this. Needs redis-server and curl.

# THRONG names a binary to use instead of a release build.
[[ -n ${THRONG:-} ]] || cargo build --release --locked --quiet
throng=${THRONG:-${CARGO_TARGET_DIR:-target}/release/throng}
logs=$(mktemp -d)
declare -A pids=()
trap 'stop_all; rm -r "$logs"' EXIT

set -a
eval "$("$throng" keygen)"
# Below the range from which systems pick free ports.
redis_port=$((20000 + RANDOM % 10000))
export THRONG_REDIS=redis://127.0.0.1:$redis_port
export THRONG_HTTP=127.0.0.1:0
set +a

# start NAME COMMAND...
start() {
  : >"$logs/$1"
  "${@:2}" >>"$logs/$1" 2>&1 &
  pids[$1]=$!
}

# stop SIGNAL NAME
stop() {
  kill "-$1" "${pids[$2]}" 2>/dev/null || true
  wait "${pids[$2]}" 2>/dev/null || true
  unset "pids[$2]"
}

stop_all() {
  for name in "${!pids[@]}"; do stop KILL "$name"; done 2>/dev/null
}

# Waits for a line of a process's log, and prints the part of it that matches.
await() {
  for _ in $(seq 1200); do
    grep -oP -m1 "$2" "$logs/$1" && return
    kill -0 "${pids[$1]}" 2>/dev/null || break
    sleep 0.1
  done
  cat "$logs/$1" >&2
  return 1
}

address() { await "$1" "flag=\"$2\" address=\K\S+"; }
metrics() { curl -sS "http://$(address "$1" --http)/metrics"; }
# The sum of the series of a process that start with a name.
metric() { metrics "$1" | awk -v name="$2" 'index($1, name) == 1 { sum += $2 } END { print sum + 0 }'; }

# The CPU time of the named processes together, in clock ticks.
cpu_ticks() {
  local name
  for name in "$@"; do cat "/proc/${pids[$name]}/stat"; done | awk '{ sum += $14 + $15 } END { print sum }'
}

# Starts a server by the kind that its name begins with, and waits until it is ready.
launch() {
  case $1 in
  redis) start redis redis-server --bind 127.0.0.1 --port "$redis_port" --save '' --dir "$logs" ;;
  director*) start "$1" "$throng" director --api 127.0.0.1:0 ;;
  zone*) start "$1" "$throng" zone --grpc 127.0.0.1:0 ;;
  gateway*) start "$1" "$throng" gateway --udp 127.0.0.1:0 ;;
  esac
  await "$1" 'is ready|Ready to accept' >/dev/null
}

# launch_cluster HOSTS GATEWAYS
launch_cluster() {
  for name in redis director $(seq -f zone%g "$1") $(seq -f gateway%g "$2"); do launch "$name"; done
  sleep 1 # until everyone lists all gateways
}

# play NAME [flags for `throng loadtest`...] returns once the bots are measuring.
play() {
  start "$1" "$throng" loadtest --api "$(address director --api)" --json "$logs/$1.json" "${@:2}"
  await "$1" '^\d+ s \|' >/dev/null
}

finish() {
  wait "${pids[$1]}" || { cat "$logs/$1" >&2; return 1; }
  unset "pids[$1]"
}
