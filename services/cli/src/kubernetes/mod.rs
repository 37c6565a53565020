//! Asks Kubernetes at which address players reach a gateway's pod.

mod trust;

use anyhow::{Context, ensure};
use clap::Args;
use serde_json::Value;
use std::fs;
use std::time::Duration;

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// On a node, it replaces the node's own addresses.
const HOST_ANNOTATION: &str = "throng/public-host";

#[derive(Args)]
#[command(next_help_heading = "Public address, in place of --advertise")]
pub(crate) struct Whereabouts {
    /// The name or IP address at which clients reach it
    #[arg(long, value_name = "HOST", conflicts_with = "advertise")]
    public_host: Option<String>,
    /// Uses this node's ExternalIP, or else its InternalIP
    #[arg(long, value_name = "NAME", conflicts_with = "advertise")]
    kubernetes_node: Option<String>,
    /// Uses this Service's node port, or its load balancer
    #[arg(long, value_name = "NAME", conflicts_with = "advertise")]
    kubernetes_service: Option<String>,
}

fn get(path: &str) -> anyhow::Result<Value> {
    let read =
        |name| fs::read_to_string(format!("{ACCOUNT}/{name}")).with_context(|| format!("cannot read {ACCOUNT}/{name}"));
    let [host, port] = ["HOST", "PORT"].map(|part| std::env::var(format!("KUBERNETES_SERVICE_{part}")));
    let server = join(&host.context("KUBERNETES_SERVICE_HOST")?, port.context("KUBERNETES_SERVICE_PORT")?);
    let client = crate::net::http_client().tls_backend_preconfigured(trust::only(&read("ca.crt")?)?).build()?;
    let url = format!("https://{server}/api/v1/{}", path.replace("{namespace}", read("namespace")?.trim()));
    let response = client.get(url).bearer_auth(read("token")?.trim()).send()?;
    let (status, body): (_, Value) = (response.status(), serde_json::from_reader(response)?);
    ensure!(status.is_success(), "Kubernetes says {}", body["message"]);
    Ok(body)
}

fn join(host: &str, port: impl std::fmt::Display) -> String {
    if host.contains(':') { format!("[{}]:{port}", host.trim_matches(['[', ']'])) } else { format!("{host}:{port}") }
}

fn node_host(node: &Value) -> Option<&str> {
    let of_type = |kind: &str| {
        let addresses = node["status"]["addresses"].as_array()?.iter().filter(|entry| entry["type"] == kind);
        addresses.filter_map(|entry| entry["address"].as_str()).min_by_key(|address| address.contains(':'))
    };
    node["metadata"]["annotations"][HOST_ANNOTATION].as_str().or(of_type("ExternalIP")).or(of_type("InternalIP"))
}

/// None while a load balancer has no address yet.
fn address(host: Option<&str>, node: &Value, service: &Value, own_port: u16) -> Option<String> {
    let (ports, balancer) = (&service["spec"]["ports"][0], &service["status"]["loadBalancer"]["ingress"][0]);
    let port = &ports[if service["spec"]["type"] == "LoadBalancer" { "port" } else { "nodePort" }];
    let host = host.or(balancer["ip"].as_str()).or(balancer["hostname"].as_str()).or(node_host(node))?;
    Some(join(host, port.as_u64().unwrap_or(own_port.into())))
}

impl Whereabouts {
    /// As `host:port`, if any of the flags is set.
    pub(crate) fn find(&self, own_port: u16) -> anyhow::Result<Option<String>> {
        let fetch = |kind: &str, name: &Option<String>| match name {
            Some(name) => {
                get(&format!("{kind}/{name}")).with_context(|| format!("cannot look up {name} in Kubernetes"))
            }
            None => Ok(Value::Null),
        };
        let node = fetch("nodes", &self.kubernetes_node)?;
        loop {
            let service = fetch("namespaces/{namespace}/services", &self.kubernetes_service)?;
            let found = address(self.public_host.as_deref(), &node, &service, own_port);
            if found.is_some() || service["spec"]["type"] != "LoadBalancer" {
                ensure!(found.is_some() || service.is_null(), "a NodePort needs --kubernetes-node or --public-host");
                return Ok(found);
            }
            tracing::info!("the gateway is waiting for its load balancer to get an address");
            std::thread::sleep(Duration::from_secs(3));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_override_beats_a_balancer_which_beats_a_nodes_outer_and_then_inner_address() {
        let entry = |kind, address| json!({"type": kind, "address": address});
        let mut node = json!({"status": {"addresses": [entry("Hostname", "n"), entry("InternalIP", "10.0.0.1")]}});
        let found = |host, node: &Value, service: &Value| address(host, node, service, 7777).unwrap();
        assert_eq!(found(None, &node, &Value::Null), "10.0.0.1:7777");
        let outer = [entry("ExternalIP", "2001:db8::1"), entry("ExternalIP", "192.0.2.1")];
        node["status"]["addresses"].as_array_mut().unwrap().extend(outer);
        let mut service = json!({"spec": {"type": "NodePort", "ports": [{"port": 7000, "nodePort": 30777}]}});
        assert_eq!(found(None, &node, &service), "192.0.2.1:30777");
        node["metadata"]["annotations"][HOST_ANNOTATION] = "a.example".into();
        assert_eq!(found(None, &node, &service), "a.example:30777");
        assert_eq!(found(Some("2001:db8::2"), &node, &service), "[2001:db8::2]:30777");
        service["spec"]["type"] = "LoadBalancer".into();
        assert_eq!(address(None, &Value::Null, &service, 7777), None);
        service["status"] = json!({"loadBalancer": {"ingress": [{"hostname": "b.example"}]}});
        assert_eq!(found(None, &Value::Null, &service), "b.example:7000");
    }
}
