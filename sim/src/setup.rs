//! A [`Setup`] holds all that a scenario may choose before its cluster starts.

use throng_collision::{Geometry, Mesh};
use throng_domain::Layout;
use throng_movement::{Bounds, CustomModes, LevelData, Vec3};
use throng_runtime::metrics::MetricRegistry;

/// The key that the director seals tickets with, and gateways open them with.
pub(crate) const TICKET_KEY: [u8; 32] = [7; 32];

pub struct Setup {
    pub seed: u64,
    /// The main world's level.
    pub level_data: LevelData,
    /// More levels, by name.
    pub levels: Vec<(&'static str, LevelData)>,
    pub modes: CustomModes,
    pub layout: Layout,
    /// The one-way delay between any two servers.
    pub server_delay_us: u64,
    /// Each message between servers takes up to this much longer.
    pub server_jitter_us: u64,
    /// One route in three is this much slower than the others.
    pub slow_route_us: u64,
    /// Each server's clock is off by up to this much.
    pub skew_us: i64,
    /// How many players each gateway admits.
    pub max_players: usize,
    /// What each gateway may send of levels.
    pub download_bytes_per_s: f64,
    /// Lets the director assign zones to hosts. Otherwise zones alternate between the first two
    /// hosts along x, so the border at x = 0 divides them.
    pub balances_zones: bool,
    /// Lets an old session's zone go on publishing a character after a new session has it. Several
    /// faults at once can keep a session from hearing of its successor for a while.
    pub allows_rival_sessions: bool,
    pub planted_bug: Option<PlantedBug>,
    pub registry: MetricRegistry,
    /// The share of moves that gateways trace.
    pub traced_share: f64,
    /// Measures CPU time, and skips the checks of invariants, which take quadratic time.
    pub is_benchmark: bool,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            seed: 1,
            level_data: flat_level(),
            levels: Vec::new(),
            modes: Vec::new(),
            layout: Layout {
                zone_size_m: 100.0,
                view_radius_m: 50.0,
                max_visible: 256,
                tick_hz: 20,
            },
            server_delay_us: 500,
            server_jitter_us: 0,
            slow_route_us: 0,
            skew_us: 0,
            max_players: 10_000,
            download_bytes_per_s: throng_gateway::DOWNLOAD_BYTES_PER_S,
            balances_zones: false,
            allows_rival_sessions: false,
            planted_bug: None,
            registry: MetricRegistry::default(),
            traced_share: 0.0,
            is_benchmark: false,
        }
    }
}

/// A defect that is put in on purpose, to show that the simulator's checks can fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlantedBug {
    /// Hosts treat every lease as endless, which breaks fencing.
    EndlessLeases,
    /// An attach loses the inputs that came after its record.
    AttachWithoutInputs,
    /// A claim comes without the events that led to its record.
    ClaimWithoutEvents,
    /// Hosts answer queries only from their last few ticks.
    NoStalePoses,
}

/// A square of flat ground, four kilometres wide, at height zero.
pub fn flat_level() -> LevelData {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: Vec3::new(-2000.0, -1.0, -2000.0),
        max: Vec3::new(2000.0, 0.0, 2000.0),
    });
    LevelData {
        spawn_points: vec![Vec3::new(50.0, 0.02, 50.0)],
        kill_height_m: -50.0,
        geometry: Geometry {
            meshes: vec![mesh],
            terrains: vec![],
        },
        ..LevelData::default()
    }
}
