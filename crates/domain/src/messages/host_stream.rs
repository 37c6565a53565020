//! The batches between a gateway and a zone host: inputs one way, and snapshots the other.

use super::packed::PackedItems;
use super::pages::PageEdition;
use crate::epoch::Epoch;
use crate::ids::{CharacterId, CommandId, HostId};
use crate::record::Record;
use crate::registry::RegistryEntry;
use crate::time::WorldTime;
use crate::trace::{SpanRecord, Trace};
use bytes::Bytes;
use std::time::Duration;

/// A host handles the lists in the order of these fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GatewayToHost {
    /// The newest [`HostStatus::clock`] that the gateway has had from this host. The host publishes
    /// a character only for a short lease after the echo that came with its last input.
    pub clock_echo: WorldTime,
    /// Levels, worlds and objects that are new to the host.
    pub entries: Vec<RegistryEntry>,
    pub attaches: Vec<Attach>,
    /// Each character's are in the order of its log.
    pub inputs: Vec<InputItem>,
    pub recalls: Vec<Recall>,
    pub detaches: Vec<Detach>,
    pub ping: Option<Ping>,
    /// The gateway's spans of watched characters, for the host to keep.
    pub spans: Vec<SpanRecord>,
}

/// Makes a zone the authority over a character. Repeating it is harmless.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attach {
    pub epoch: Epoch,
    /// The state to continue from. It also names the character and the zone.
    pub record: Record,
    /// The inputs that came after the record.
    pub inputs: Vec<Input>,
    /// From the ticket: where and how a new login starts.
    pub spawn: Bytes,
    /// When the attach was sent, counted from the start of the session.
    pub session_time: Duration,
    pub trace: Option<Trace>,
    pub link: Option<LinkQuality>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum InputItem {
    /// Nearly all inputs travel as [`PackedInput`](super::PackedInput)s.
    Packed(PackedItems),
    Single(AddressedInput),
}

/// One input, addressed to the character's authority.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddressedInput {
    pub character: CharacterId,
    pub epoch: Epoch,
    /// None if the gateway only acknowledges reports.
    pub input: Option<Input>,
    /// The `report_count` of the gateway's record, if that was made under this epoch.
    pub acknowledged_reports: Option<u64>,
}

/// One entry of a session's input log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    /// Counts the inputs of a session, from 1.
    pub sequence: u64,
    /// When the input reached the gateway, counted from the start of the session.
    pub session_time: Duration,
    pub content: InputContent,
    /// For how long the gateway itself has stalled since the input before.
    pub gateway_stall: Duration,
    pub trace: Option<Box<Trace>>,
    /// Set only when the client's link has just been measured.
    pub link: Option<LinkQuality>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum InputContent {
    /// The client has sent nothing for a while. For an NPC, this is its gateway's heartbeat.
    #[default]
    Silence,
    /// A client's packet of moves, exactly as it was decrypted. Only the zone decodes it.
    Moves(Bytes),
    /// An encoded command from the game, such as a teleport.
    Command(CommandId, Bytes),
    /// The character is about to log out.
    Logout,
}

impl Input {
    /// Whether dropping the input does no harm, because a client repeats its moves.
    pub fn may_be_shed(&self) -> bool {
        matches!(self.content, InputContent::Silence | InputContent::Moves(_))
    }
}

/// The quality of the network between a client and its gateway.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkQuality {
    pub round_trip_us: u32,
    /// The share of the client's packets that did not arrive.
    pub loss: f32,
}

/// Tells a host of a new session. The host gives up any older copy of the character, and always
/// answers with [`Recalled`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recall {
    pub character: CharacterId,
    pub epoch: Epoch,
}

/// Ends a zone's authority over a character.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Detach {
    pub character: CharacterId,
    pub epoch: Epoch,
    /// The character has logged out, rather than moved to another zone.
    pub is_logout: bool,
}

/// Tells a host how the gateway finds the other hosts. Each is in one list at most.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ping {
    /// The hosts that have just answered and are not draining.
    pub healthy_hosts: Vec<HostId>,
    /// The hosts that were healthy when last asked, which was some time ago.
    pub idle_hosts: Vec<HostId>,
    /// The hosts that are silent or draining.
    pub unfit_hosts: Vec<HostId>,
    /// The longest that the next ping will take.
    pub interval: Duration,
    /// Set if the host must answer at once, with this as its `pong`.
    pub sent_at: Option<WorldTime>,
}

/// A gateway handles the lists in the order of these fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostToGateway {
    pub status: HostStatus,
    /// The `sent_at` of the ping that this batch answers.
    pub pong: Option<WorldTime>,
    /// The hashes of the versions that the host has loaded. It comes with a pong, and when it changes.
    pub levels: Option<Vec<u64>>,
    pub pages: Vec<PageEdition>,
    /// Each character's are in the order of its ticks.
    pub results: Vec<ResultItem>,
    /// Characters in a handoff, which this host asks to have attached to it.
    pub claims: Vec<Record>,
    pub recalled: Vec<Recalled>,
    pub refusals: Vec<Refusal>,
    pub trace_requests: Vec<TraceRequest>,
}

/// What a host says of itself in every batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostStatus {
    pub clock: WorldTime,
    /// Zones tick whenever the clock is a multiple of this.
    pub tick_period: Duration,
    /// The host is stopping, and wants no more characters.
    pub is_draining: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ResultItem {
    /// Nearly all results travel as [`PackedResult`](super::PackedResult)s.
    Packed(PackedItems),
    Single(Box<TickResult>),
}

/// The result of one tick for one character, with its whole record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TickResult {
    /// For the gateway to keep, in case the character needs another zone.
    pub record: Record,
    pub feet: [f64; 3],
    /// The client's datagram, which the gateway encrypts without decoding. Empty for an NPC.
    pub snapshot: Bytes,
    /// The traces of the moves that the snapshot answers.
    pub traces: Vec<Trace>,
    /// This is the zone's last snapshot of the character before a handoff.
    pub is_frozen: bool,
}

/// A host's answer to [`Recall`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recalled {
    pub character: CharacterId,
    /// The epoch of the recall.
    pub epoch: Epoch,
    /// None if the host has no copy.
    pub record: Option<Record>,
    /// The host was the character's authority until the recall, so no other has a newer copy.
    pub was_authority: bool,
}

/// A host will not simulate a character under this epoch, so its session must end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub character: CharacterId,
    pub epoch: Epoch,
    pub reason: RefusalReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalReason {
    /// A later session has the character.
    Superseded,
    UnreadableRecord,
    Overloaded,
    /// A reason that this release does not know.
    Unknown,
}

/// Asks a character's gateway to trace all of its moves for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceRequest {
    pub character: CharacterId,
    pub duration: Duration,
}
