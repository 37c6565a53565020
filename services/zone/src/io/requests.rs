//! The messages that the router's actor takes from gRPC calls and from the service's main task.

use crate::ghosts::ReceivedGhosts;
use crate::router::PoseExcerpt;
use crate::state::output::TickOutput;
use actix::Message;
use throng_domain::messages::{GatewayToHost, Inspection, PoseQuery, TraceRequest, ZoneSurvey};
use throng_domain::{CharacterId, GatewayId, Record, Topology, WorldId};
use throng_movement::World;
use throng_rpc::cluster::StreamInputsResponse;
use tokio::sync::mpsc;
use tonic::Status;

/// The sending end of the stream to one gateway.
pub(super) type GatewayStream = mpsc::Sender<Result<StreamInputsResponse, Status>>;

/// Declares a message, and the type of its answer.
macro_rules! request {
    ($(#[$doc:meta])* $name:ident $(($($field:ty),+))? -> $answer:ty) => {
        $(#[$doc])*
        pub(super) struct $name $(($(pub(super) $field),+))?;

        impl Message for $name {
            type Result = $answer;
        }
    };
}

request!(GatewayConnected(GatewayId, GatewayStream) -> ());
request!(GatewayBatches(GatewayId, Vec<GatewayToHost>) -> ());
request!(GatewayDisconnected(GatewayId, GatewayStream) -> ());
request!(TickOutputs(Vec<TickOutput>) -> ());
request!(Ghosts(Vec<ReceivedGhosts>) -> ());
request!(
    /// Another host offers a character. The answer says whether this one takes it.
    HandoffOffered(Record) -> bool
);
request!(
    /// Another host has not taken a character that this one offered.
    HandoffFailed(Record) -> ()
);
request!(Locate(PoseQuery) -> PoseExcerpt);
request!(Survey(WorldId) -> Vec<ZoneSurvey>);
request!(Inspect(CharacterId) -> Inspection);
request!(
    /// The answer says whether the character's gateway has been asked.
    StartTrace(TraceRequest) -> bool
);
request!(SetTopology(Topology) -> ());
request!(
    /// The version with this hash has been loaded, or could not be.
    LevelLoaded(u64, Option<Box<World>>) -> ()
);
request!(
    /// Starts to drain the host, or goes on with it. The answer says whether the host may stop.
    Drain -> bool
);
