//! What services send each other.
//!
//! A batch may be of any size here. `throng-rpc` splits a large one into several gRPC messages,
//! which the receiver handles as batches of their own.

mod director_stream;
mod ghosts;
pub(crate) mod host_stream;
mod packed;
mod pages;
mod queries;

pub use director_stream::{
    Command, CommandContent, DirectorToGateway, GatewayToDirector, Location, NumberedEvent,
    PushProgress, SessionUpdate,
};
pub use ghosts::{FarGhosts, Ghost, GhostBatch, ZoneGhosts};
pub use host_stream::{
    AddressedInput, Attach, Detach, GatewayToHost, HostStatus, HostToGateway, InputItem, Ping,
    Recall, Recalled, Refusal, RefusalReason, ResultItem, TickResult, TraceRequest,
};
pub use packed::{
    FULL_BUFFER_BYTES, PackedGhost, PackedInput, PackedItems, PackedResult, RecordUpdate,
};
pub use pages::PageEdition;
pub use queries::{
    CorrectionRecord, Inspection, LAST_POSE_LIFE, PathRecord, PoseAnswer, PoseQuery, PoseSample,
    ZoneSurvey,
};
