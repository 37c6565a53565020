//! Asks Kubernetes at which address players reach a gateway's pod.

use super::api;
use crate::net::join;
use crate::web::PublicPlace;
use anyhow::{Context, ensure};
use clap::Args;
use serde_json::Value;

const SERVICES: &str = "namespaces/{namespace}/services";
/// An annotation on a node, whose value is used instead of the node's own addresses.
const HOST_ANNOTATION: &str = "throng/public-host";

#[derive(Args)]
#[command(next_help_heading = "Public address, in place of --advertise")]
pub(crate) struct PublicAddressFlags {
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

pub(crate) enum PublicAddress {
    /// As `host:port`.
    Fixed(String),
    LoadBalancer(LoadBalancer),
}

pub(crate) struct LoadBalancer {
    service: String,
}

impl LoadBalancer {
    /// Fetches the load balancer's addresses, each as `host:port`. A new load balancer has none.
    pub(crate) fn addresses(&self) -> anyhow::Result<Vec<String>> {
        Ok(balancer_addresses(&fetch(SERVICES, Some(&self.service))?))
    }
}

/// Fetches the object `name`, or returns JSON null if no name is given.
fn fetch(kind: &str, name: Option<&String>) -> anyhow::Result<Value> {
    let Some(name) = name else {
        return Ok(Value::Null);
    };
    let found =
        api::get(&format!("{kind}/{name}")).and_then(|found| found.context("it does not exist"));
    found.with_context(|| format!("cannot look up {name} in Kubernetes"))
}

fn is_load_balancer(service: &Value) -> bool {
    service["spec"]["type"] == "LoadBalancer"
}

fn balancer_addresses(service: &Value) -> Vec<String> {
    let entries = service["status"]["loadBalancer"]["ingress"]
        .as_array()
        .into_iter()
        .flatten();
    let hosts = entries.filter_map(|entry| entry["ip"].as_str().or(entry["hostname"].as_str()));
    hosts
        .map(|host| join(host, &service["spec"]["ports"][0]["port"]))
        .collect()
}

/// The host at which players reach `node`. A node may have addresses of an IP version that its
/// cluster does not pass on to pods, so those come last.
fn node_host(node: &Value, is_ipv6_cluster: bool) -> Option<&str> {
    if let Some(host) = node["metadata"]["annotations"][HOST_ANNOTATION].as_str() {
        return Some(host);
    }
    let entries = node["status"]["addresses"].as_array()?;
    let of_type = |kind: &'static str| entries.iter().filter(move |entry| entry["type"] == kind);
    let hosts = of_type("ExternalIP")
        .chain(of_type("InternalIP"))
        .filter_map(|entry| entry["address"].as_str());
    hosts.min_by_key(|host| host.contains(':') != is_ipv6_cluster)
}

/// The number at which one of a Service's ports is reached from outside.
fn outer_port(service: &Value, port: &Value) -> Option<u16> {
    let field = if is_load_balancer(service) {
        "port"
    } else {
        "nodePort"
    };
    port[field].as_u64()?.try_into().ok()
}

/// The outer ports of those that the Service names `webtransport` and `websocket`.
fn web_ports(service: &Value) -> PublicPlace {
    let named = |name: &str| {
        let ports = service["spec"]["ports"].as_array()?;
        let port = ports.iter().find(|port| port["name"] == name)?;
        outer_port(service, port)
    };
    PublicPlace {
        udp: None,
        webtransport_port: named("webtransport"),
        websocket_port: named("websocket"),
    }
}

impl PublicAddressFlags {
    /// Finds the public address, which is `None` if none of the flags is set, and the ports for
    /// browsers.
    pub(crate) fn find(
        &self,
        own_port: u16,
    ) -> anyhow::Result<(Option<PublicAddress>, PublicPlace)> {
        let node = fetch("nodes", self.kubernetes_node.as_ref())?;
        let service = fetch(SERVICES, self.kubernetes_service.as_ref())?;
        Ok((self.choose(&node, &service, own_port)?, web_ports(&service)))
    }

    fn choose(
        &self,
        node: &Value,
        service: &Value,
        own_port: u16,
    ) -> anyhow::Result<Option<PublicAddress>> {
        if let Some(name) = &self.kubernetes_service
            && self.public_host.is_none()
            && is_load_balancer(service)
        {
            return Ok(Some(PublicAddress::LoadBalancer(LoadBalancer {
                service: name.clone(),
            })));
        }
        let host = self
            .public_host
            .as_deref()
            .or(node_host(node, api::is_ipv6_cluster() == Some(true)));
        ensure!(
            host.is_some() || service.is_null(),
            "a NodePort needs --kubernetes-node or --public-host"
        );
        let port = outer_port(service, &service["spec"]["ports"][0]).unwrap_or(own_port);
        Ok(host.map(|host| PublicAddress::Fixed(join(host, port))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn entry(kind: &str, address: &str) -> Value {
        json!({"type": kind, "address": address})
    }

    fn found(host: Option<&str>, node: &Value, service: &Value) -> Vec<String> {
        let public_host = host.map(str::to_owned);
        let flags = PublicAddressFlags {
            public_host,
            kubernetes_node: None,
            kubernetes_service: Some("gateway".into()),
        };
        match flags.choose(node, service, 7777).unwrap().unwrap() {
            PublicAddress::Fixed(address) => vec![address],
            PublicAddress::LoadBalancer(_) => balancer_addresses(service),
        }
    }

    #[test]
    fn an_override_beats_a_balancer_which_beats_a_nodes_outer_and_then_inner_address() {
        let mut node = json!({"status": {"addresses": [entry("Hostname", "n"), entry("InternalIP", "10.0.0.1")]}});
        assert_eq!(found(None, &node, &Value::Null), ["10.0.0.1:7777"]);
        let outer = [
            entry("ExternalIP", "2001:db8::1"),
            entry("ExternalIP", "192.0.2.1"),
        ];
        node["status"]["addresses"]
            .as_array_mut()
            .unwrap()
            .extend(outer);
        let mut service =
            json!({"spec": {"type": "NodePort", "ports": [{"port": 7000, "nodePort": 30777}]}});
        assert_eq!(found(None, &node, &service), ["192.0.2.1:30777"]);
        node["metadata"]["annotations"][HOST_ANNOTATION] = "a.example".into();
        assert_eq!(found(None, &node, &service), ["a.example:30777"]);
        assert_eq!(
            found(Some("2001:db8::2"), &node, &service),
            ["[2001:db8::2]:30777"]
        );
        service["spec"]["type"] = "LoadBalancer".into();
        assert!(found(None, &Value::Null, &service).is_empty());
        service["status"] = json!({"loadBalancer": {"ingress": [{"hostname": "b.example"}, {"ip": "2001:db8::3"}]}});
        assert_eq!(
            found(None, &node, &service),
            ["b.example:7000", "[2001:db8::3]:7000"]
        );
        assert_eq!(
            found(Some("c.example"), &node, &service),
            ["c.example:7000"]
        );
    }

    #[test]
    fn the_ports_for_browsers_are_found_by_name() {
        let ports = json!([
            {"name": "game", "port": 7777, "nodePort": 30000},
            {"name": "websocket", "port": 7777, "nodePort": 30001},
        ]);
        for (kind, port) in [("NodePort", 30001), ("LoadBalancer", 7777)] {
            let found = web_ports(&json!({"spec": {"type": kind, "ports": ports}}));
            assert_eq!(
                [found.websocket_port, found.webtransport_port],
                [Some(port), None]
            );
        }
    }

    #[test]
    fn a_nodes_address_is_of_its_clusters_family() {
        let node = json!({"status": {"addresses": [entry("ExternalIP", "192.0.2.1"), entry("InternalIP", "fd00::1")]}});
        assert_eq!(node_host(&node, true), Some("fd00::1"));
        assert_eq!(node_host(&node, false), Some("192.0.2.1"));
    }
}
