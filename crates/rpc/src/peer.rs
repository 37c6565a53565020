//! Checks each call between services: its token, its protocol version, and whom it is meant for.

use crate::auth::{Bearer, Tokens};
use throng_domain::NodeId;
use tonic::service::Interceptor;
use tonic::{Request, Status};

/// Raised whenever services of two releases would misread each other.
pub const CLUSTER_PROTOCOL: u32 = 2;
const PROTOCOL_HEADER: &str = "throng-protocol";
const NODE_HEADER: &str = "throng-node";

/// The client's interceptor, which adds what [`PeerCheck`] asks for.
#[derive(Clone)]
pub struct PeerHeaders {
    pub(crate) bearer: Bearer,
    pub(crate) peer: NodeId,
}

impl Interceptor for PeerHeaders {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request
            .metadata_mut()
            .insert(PROTOCOL_HEADER, CLUSTER_PROTOCOL.into());
        request
            .metadata_mut()
            .insert(NODE_HEADER, self.peer.0.into());
        self.bearer.call(request)
    }
}

/// The server's interceptor, which refuses a call that fails any of the checks.
#[derive(Clone)]
pub struct PeerCheck {
    pub tokens: Tokens,
    pub own_id: NodeId,
}

impl Interceptor for PeerCheck {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let request = self.tokens.call(request)?;
        let number = |header| {
            request
                .metadata()
                .get(header)?
                .to_str()
                .ok()?
                .parse::<u32>()
                .ok()
        };
        let protocol = number(PROTOCOL_HEADER).unwrap_or(1);
        if protocol != CLUSTER_PROTOCOL {
            return Err(Status::failed_precondition(other_protocol(
                "the caller",
                protocol,
            )));
        }
        // A service that restarts on the same address has a new id, and none of the old one's
        // characters.
        if number(NODE_HEADER) != Some(self.own_id.0) {
            return Err(Status::unavailable(
                "the service that was at this address has been replaced",
            ));
        }
        Ok(request)
    }
}

/// The message that refuses `service` for speaking another protocol version.
pub fn other_protocol(service: &str, protocol: u32) -> String {
    format!(
        "{service} speaks cluster protocol {protocol}, not {CLUSTER_PROTOCOL}: run one release on all services"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_refused_if_it_is_from_another_release_or_for_an_earlier_process() {
        let tokens = Tokens::new("TOKEN", &["secret".into()]).unwrap();
        let mut check = PeerCheck {
            tokens: tokens.clone(),
            own_id: NodeId(7),
        };
        let call_to = |peer| {
            PeerHeaders {
                bearer: tokens.bearer(),
                peer,
            }
            .call(Request::new(()))
            .unwrap()
        };
        assert!(check.call(call_to(NodeId(7))).is_ok());
        assert!(
            check
                .call(call_to(NodeId(8)))
                .unwrap_err()
                .message()
                .contains("replaced")
        );
        let without_version = tokens.bearer().call(Request::new(())).unwrap();
        assert!(
            check
                .call(without_version)
                .unwrap_err()
                .message()
                .contains("cluster protocol 1, not 2")
        );
    }
}
