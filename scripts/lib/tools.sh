# shellcheck shell=bash
# Installs programs that a check needs, for the scripts that source this.

# debian PROGRAM_OR_FILE PACKAGE...
debian() {
  command -v "$1" >/dev/null && return
  [[ $1 == /* && -e $1 ]] && return
  local root=()
  ((EUID == 0)) || root=(sudo)
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "${@:2}" >/dev/null
}

# conda FOLDER PACKAGE... puts conda-forge's packages under target/, and on the PATH.
conda() {
  if [[ ! -d target/$1/bin ]]; then
    command -v micromamba >/dev/null || { echo "Install micromamba, which fetches ${*:2}." >&2; return 1; }
    micromamba create -q -y -p "$PWD/target/$1" -c conda-forge "${@:2}"
  fi
  PATH=$PWD/target/$1/bin:$PATH
}

# pypi FOLDER PIP_ARGUMENT... does the same with a Python environment.
pypi() {
  [[ -d target/$1 ]] || python3 -m venv "target/$1"
  "target/$1/bin/pip" install -q --disable-pip-version-check "${@:2}"
  PATH=$PWD/target/$1/bin:$PATH
}

deploy_tools() { conda deploy kubernetes-helm=3.19 buf actionlint docker-compose; }

manifest_tools() {
  deploy_tools
  pypi python kubernetes-validate==1.34.1
}

backend_tools() {
  conda grpcurl grpcurl
  pypi python -r tests/requirements.txt -r tests/backend/requirements.txt
}

console_tools() {
  debian chromium chromium
  conda lint biome=2.4 typescript=5.9
  pypi python -r tests/requirements.txt -r tests/console/requirements.txt
}

browser_tools() {
  console_tools
  debian firefox-esr firefox-esr
  debian xvfb-run xvfb xauth libgl1-mesa-dri libgl1 libegl1
  debian redis-server redis-server
  debian npm npm
  debian /usr/share/javascript/three/three.module.js libjs-three
  pypi python -r tests/browser/requirements.txt
}

sdk_tools() {
  debian valgrind valgrind
  debian cppcheck cppcheck
  debian g++ g++
  conda dotnet dotnet-sdk=8
  pypi python -r tests/requirements.txt -r tests/sdk/requirements.txt
}
