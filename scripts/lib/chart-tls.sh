# shellcheck shell=bash
# Checks the TLS of a running release, for scripts/check-helm, which defines kube, director, api_token and fail.

servers='app.kubernetes.io/component in (director, zone)'
services='app.kubernetes.io/component in (director, zone, gateway)'

tls_file() { kube get secret throng-cluster-tls -o json | jq -r --arg key "$1" '.data[$key]' | base64 -d; }
cluster_ports() { kube get pods -l "$servers" -o json | jq -r '.items[].status.podIP' | sed 's/.*:.*/[&]/; s/$/:7701/'; }
server_name() { echo "throng-director.$HELM_NAMESPACE.svc"; }

# services_list https|plain holds if that is true of the address of every director and zone host.
services_list() {
  curl -fsS --max-time 5 -H @<(echo "authorization: Bearer $(api_token)") "http://$(director):7780/api/cluster" |
    jq -e --arg kind "$1" '[.members[] | select(.role != "gateway").address | startswith("https://")] | unique == [$kind == "https"]'
}

# services_serve CA_FILE holds if every director and zone host has a certificate from that authority.
services_serve() {
  local ports port
  ports=$(cluster_ports)
  [[ -n $ports ]] || return
  for port in $ports; do
    openssl s_client -connect "$port" -CAfile "$1" -verify_hostname "$(server_name)" -verify_return_error -x509_strict \
      </dev/null >/dev/null 2>&1 || return
  done
}

services_have_reloaded() {
  local pod
  for pod in $(kube get pods -l "$services" -o name); do
    [[ $(kube logs "$pod") == *"reloaded a TLS file"*"$1"* ]] || return
  done
}

# Changes whenever a service's pod is replaced or its container restarts.
container_ids() { kube get pods -l "$services" -o jsonpath='{.items[*].status.containerStatuses[*].containerID}'; }

# set_tls_files KEY FILE... changes keys of the Secret in one write.
set_tls_files() {
  local data='{}'
  while (($#)); do
    data=$(jq --arg key "$1" --rawfile pem "$2" '.[$key] = $pem' <<<"$data")
    shift 2
  done
  kube patch secret throng-cluster-tls --type merge --patch-file <(echo "{\"stringData\": $data}") >/dev/null
  # A change to a pod makes the kubelet refresh its volumes now, and not within a minute.
  kube annotate pods -l "$services" --overwrite "refreshed=$SECONDS-$RANDOM" >/dev/null
}

# Its files go in the folder $1.
check_tls_between_services() {
  local port
  echo "Checking that services use TLS"
  tls_file ca.crt >"$1/first-ca.crt"
  services_serve "$1/first-ca.crt" || fail "a service does not serve the Secret's certificate"
  services_list https >/dev/null || fail "a service lists a plain address"
  for port in $(cluster_ports); do
    [[ $(curl -sS --max-time 5 --http0.9 -o - "http://$port" | tr -d '\0') == *"this port serves TLS"* ]] ||
      fail "$port did not refuse a plain caller"
  done
}

# Replaces the authority in the three steps of docs/tls.md. Its files go in the folder $1.
check_renewal() {
  local before new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
  echo "Renewing the certificate, from a new authority"
  before=$(container_ids)
  "${new[@]}" -subj /CN=renewed-ca -keyout "$1/ca.key" -out "$1/ca.crt" -addext keyUsage=keyCertSign 2>/dev/null
  "${new[@]}" -subj /CN=renewed -keyout "$1/tls.key" -out "$1/tls.crt" -CA "$1/ca.crt" -CAkey "$1/ca.key" \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$(server_name)" 2>/dev/null
  tls_file ca.crt | cat - "$1/ca.crt" >"$1/both.crt"
  set_tls_files ca.crt "$1/both.crt"
  eventually services_have_reloaded ca.crt
  set_tls_files tls.crt "$1/tls.crt" tls.key "$1/tls.key"
  eventually services_serve "$1/ca.crt"
  set_tls_files ca.crt "$1/ca.crt"
  [[ $(container_ids) == "$before" ]] || fail "the renewal restarted a service"
}
