//! Opens a gateway's listeners for browsers, and works out the URLs that tickets give for them.

use crate::net::{join, listen_tcp, listen_udp};
use anyhow::{Context, bail};
use clap::Args;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::path::PathBuf;
use throng_gateway::WebService;
use throng_netcode::WebAccess;
use throng_rpc::{Identity, Reloading};
use throng_web::Listeners;

/// A ticket has room for about 600 bytes of URLs, for all its gateways together.
const MAX_URL_BYTES: usize = 100;

#[derive(Args)]
#[command(next_help_heading = "Browsers")]
pub(crate) struct WebFlags {
    /// Where it listens for WebTransport, over UDP, or `off` [default: a free port beside --udp]
    #[arg(long, value_name = "ADDR")]
    webtransport: Option<String>,
    /// Where it listens for WebSocket, over TCP, or `off` [default: as --udp]
    #[arg(long, value_name = "ADDR")]
    websocket: Option<String>,
    /// Where browsers reach WebTransport, if not at the advertised host and the port of --webtransport
    #[arg(long, value_name = "URL", value_parser = |text: &str| url(text, &["https"]))]
    webtransport_url: Option<String>,
    /// Where browsers reach WebSocket, if not at the advertised host, as behind a proxy
    #[arg(long, value_name = "URL", value_parser = |text: &str| url(text, &["ws", "wss"]))]
    websocket_url: Option<String>,
    /// A certificate chain for both, as PEM. Pages that are served over HTTPS need one for WebSocket
    #[arg(long, value_name = "FILE")]
    web_cert_file: Option<PathBuf>,
    /// That certificate's private key, as PEM
    #[arg(long, value_name = "FILE")]
    web_key_file: Option<PathBuf>,
}

/// Where clients reach a gateway from outside.
#[derive(Default)]
pub(crate) struct PublicPlace {
    /// The `host:port` of its UDP socket, unless a load balancer has several.
    pub(crate) udp: Option<String>,
    /// These two are set if a Kubernetes Service gives them.
    pub(crate) webtransport_port: Option<u16>,
    pub(crate) websocket_port: Option<u16>,
}

fn url(text: &str, schemes: &[&str]) -> Result<String, String> {
    let example = format!("write a URL such as {}://game.example:7777", schemes[0]);
    let (scheme, rest) = text.split_once("://").ok_or(&example)?;
    let scheme = scheme.to_lowercase();
    let parsed = reqwest::Url::parse(&text.replace(WebAccess::IP, "192.0.2.1"))
        .map_err(|error| format!("{error}; {example}"))?;
    if !schemes.contains(&scheme.as_str()) {
        Err(format!("it must start with {}://", schemes.join(":// or ")))
    } else if parsed.fragment().is_some() || parsed.authority().contains('@') {
        Err("browsers refuse a URL with a # or a user name".into())
    } else if text.replace(WebAccess::IP, "").contains(['{', '}']) {
        Err(format!("its only placeholder is {}", WebAccess::IP))
    } else if text.len() > MAX_URL_BYTES {
        Err(format!("it may have at most {MAX_URL_BYTES} bytes"))
    } else {
        Ok(format!("{scheme}://{rest}"))
    }
}

fn is_off(address: &str) -> bool {
    address.eq_ignore_ascii_case("off")
}

impl WebFlags {
    /// `udp` is where the gateway's own socket is bound.
    pub(crate) fn open(&self, udp: SocketAddr, public: &PublicPlace) -> anyhow::Result<WebService> {
        let listeners = Listeners {
            webtransport: self.listen_webtransport(udp)?,
            websocket: self.listen_websocket(udp)?,
            identity: self.identity()?,
        };
        for (name, url, is_listening) in [
            (
                "webtransport",
                &self.webtransport_url,
                listeners.webtransport.is_some(),
            ),
            (
                "websocket",
                &self.websocket_url,
                listeners.websocket.is_some(),
            ),
        ] {
            if url.is_some() && !is_listening {
                tracing::warn!("--{name}-url is ignored, since --{name} is off");
            }
        }
        let webtransport = listeners.webtransport.as_ref().map(UdpSocket::local_addr);
        let websocket = listeners.websocket.as_ref().map(TcpListener::local_addr);
        let own = Ports {
            udp: udp.port(),
            webtransport: webtransport.transpose()?.map(|address| address.port()),
            websocket: websocket.transpose()?.map(|address| address.port()),
        };
        Ok(WebService {
            access: self.public_access(own, public),
            private_access: self.access(WebAccess::IP, own),
            listeners,
        })
    }

    fn listen_webtransport(&self, udp: SocketAddr) -> anyhow::Result<Option<UdpSocket>> {
        let beside_udp = SocketAddr::new(udp.ip(), 0).to_string();
        let address = self.webtransport.as_ref().unwrap_or(&beside_udp);
        (!is_off(address))
            .then(|| listen_udp("--webtransport", address))
            .transpose()
    }

    fn listen_websocket(&self, udp: SocketAddr) -> anyhow::Result<Option<TcpListener>> {
        let listen = |address: &str| listen_tcp("--websocket", address).map(Some);
        match &self.websocket {
            Some(address) if is_off(address) => Ok(None),
            Some(address) => listen(address),
            // Nobody has asked for this port, so another program may have it.
            None => listen(&udp.to_string()).or_else(|error| {
                tracing::warn!("WebSocket takes a free port: {error:#}");
                listen(&SocketAddr::new(udp.ip(), 0).to_string())
            }),
        }
    }

    fn identity(&self) -> anyhow::Result<Option<Reloading<Identity>>> {
        let flags = "--web-cert-file and --web-key-file";
        match (&self.web_cert_file, &self.web_key_file) {
            (Some(cert), Some(key)) => Reloading::identity(cert, key).map(Some).context(flags),
            (None, None) => Ok(None),
            _ => bail!("{flags} go together, but only one is set"),
        }
    }

    fn access(&self, host: &str, ports: Ports) -> WebAccess {
        let url = |scheme: &str, port: Option<u16>| {
            port.map_or_else(String::new, |port| {
                format!("{scheme}://{}", join(host, port))
            })
        };
        let has_tls = self.web_cert_file.is_some();
        WebAccess {
            webtransport_url: url("https", ports.webtransport),
            websocket_url: url(if has_tls { "wss" } else { "ws" }, ports.websocket),
            certificate_hashes: Vec::new(),
        }
    }

    fn public_access(&self, own: Ports, public: &PublicPlace) -> WebAccess {
        let udp = public.udp.as_ref().and_then(|udp| udp.rsplit_once(':'));
        // A certificate names a host. Without one, an address saves the browser a lookup.
        let host = udp.filter(|_| self.web_cert_file.is_some());
        let host = host.map_or(WebAccess::IP, |(host, _)| host);
        // A port with the number of the UDP port is taken to be forwarded like that one.
        let like_udp = udp
            .filter(|_| own.websocket == Some(own.udp))
            .and_then(|(_, port)| port.parse().ok());
        let ports = Ports {
            webtransport: own
                .webtransport
                .map(|port| public.webtransport_port.unwrap_or(port)),
            websocket: own
                .websocket
                .map(|port| public.websocket_port.or(like_udp).unwrap_or(port)),
            ..own
        };
        let mut access = self.access(host, ports);
        for (url, given) in [
            (&mut access.webtransport_url, &self.webtransport_url),
            (&mut access.websocket_url, &self.websocket_url),
        ] {
            if let Some(given) = given.as_ref().filter(|_| !url.is_empty()) {
                url.clone_from(given);
            }
        }
        access
    }
}

#[derive(Clone, Copy)]
struct Ports {
    udp: u16,
    webtransport: Option<u16>,
    websocket: Option<u16>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use clap::Parser;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        web: WebFlags,
    }

    fn urls(flags: &str, websocket: Option<u16>, public: &PublicPlace) -> String {
        let command = Command::parse_from(format!("throng {flags}").split_whitespace());
        let own = Ports {
            udp: 7777,
            webtransport: Some(7443),
            websocket,
        };
        let access = command.web.public_access(own, public);
        format!("{} {}", access.webtransport_url, access.websocket_url)
    }

    #[test]
    fn urls_follow_the_advertised_address_then_a_service_and_then_their_flags() {
        let mut public = PublicPlace {
            udp: Some("game.example:7778".into()),
            ..PublicPlace::default()
        };
        assert_eq!(
            urls("", Some(7777), &public),
            "https://{ip}:7443 ws://{ip}:7778"
        );
        assert_eq!(
            urls("", Some(80), &public),
            "https://{ip}:7443 ws://{ip}:80"
        );
        assert_eq!(
            urls("--web-cert-file a", Some(7777), &public),
            "https://game.example:7443 wss://game.example:7778"
        );
        public.webtransport_port = Some(30001);
        public.websocket_port = Some(30002);
        assert_eq!(
            urls("", Some(7777), &public),
            "https://{ip}:30001 ws://{ip}:30002"
        );
        let proxied = "--websocket-url WSS://proxy.example/One";
        assert_eq!(
            urls(proxied, Some(7777), &public),
            "https://{ip}:30001 wss://proxy.example/One"
        );
        assert_eq!(urls(proxied, None, &public), "https://{ip}:30001 ");
    }

    #[test]
    fn a_url_that_no_browser_would_take_is_refused() {
        let long = format!("ws://a/{}", "a".repeat(94));
        for wrong in [
            "a:1",
            "http://a",
            "ws://",
            "ws://a:port",
            "ws://a#b",
            "ws://{host}",
            "ws://u:p@a",
            &long,
        ] {
            assert!(url(wrong, &["ws", "wss"]).is_err(), "{wrong}");
        }
        assert!(url("ws://{ip}:1", &["ws"]).is_ok());
    }
}
