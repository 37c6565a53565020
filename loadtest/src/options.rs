//! The caller describes a run with these options.

use crate::plan::Plan;
use crate::shard::Shard;
use std::num::NonZero;
use std::time::SystemTime;
use throng_movement::CustomModes;
use throng_rpc::Tokens;
use throng_runtime::Tracer;

#[derive(Clone)]
pub struct Options {
    /// The director's API, as a URL or `host:port`.
    pub api: String,
    pub api_tokens: Tokens,
    pub plan: Plan,
    pub shard: Shard,
    /// Measuring starts no sooner than this.
    pub start_at: Option<SystemTime>,
    /// The run's bots are this character and those that follow it.
    pub first_character: u64,
    /// Returning bots continue where they left, instead of being spread afresh.
    pub keep_positions: bool,
    /// Every bot has a name, as those of `game` always do.
    pub has_names: bool,
    /// How many NPCs walk about, and how many stand, over all shards.
    pub npcs: usize,
    pub idle_npcs: usize,
    /// The most characters that each bot asks to see.
    pub max_visible: u16,
    /// Bots reach gateways at their addresses inside the cluster.
    pub is_direct: bool,
    /// Bots connect as browsers do, and not over UDP.
    pub web_transport: Option<throng_web::Transport>,
    pub modes: CustomModes,
    pub threads: NonZero<usize>,
    pub tracer: Tracer,
    /// The share of moves that are traced.
    pub traced_share: f64,
}
