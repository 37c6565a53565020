//! What services send each other.
//!
//! A batch may be of any size here. `throng-rpc` splits a large one into several gRPC messages,
//! which the receiver handles as batches of their own.

mod director_stream;
mod ghosts;
pub(crate) mod host_stream;
mod queries;

pub use director_stream::{
    Command, CommandContent, DirectorToGateway, GatewayToDirector, NumberedEvent, SessionUpdate,
};
pub use ghosts::{Ghost, GhostBatch};
pub use host_stream::{
    AddressedInput, Attach, Detach, GatewayToHost, HostStatus, HostToGateway, Ping, Recall,
    Recalled, Refusal, RefusalReason, TickResult, TraceRequest,
};
pub use queries::{CorrectionRecord, Inspection, PoseAnswer, PoseQuery, PoseSample, ZoneSurvey};
