//! [`Pair`] is the tests' harness: an authority and its owner, on a clock that the test advances.

use crate::character::Character;
use crate::command::CharacterCommand;
use crate::spawn::SpawnOptions;
use crate::stats::MoveStats;
use crate::time::InputTime;
use throng_collision::{Geometry, Mesh};
use throng_domain::{CharacterId, Duration, Epoch, GatewayId, LoginId, WorldTime};
use throng_movement::{Bounds, Cache, Input, LevelData, Rules, State, Vec3, World, step};
use throng_netcode::Acks;
use throng_protocol::{Move, MovePacket, MoveResult, Reason, Reply, ViewAcks};
use throng_stored::Unreadable;

pub(crate) const FRAME_US: u32 = 20_000;

pub(crate) fn flat_world(change: impl FnOnce(&mut Rules)) -> World {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: Vec3::new(-900.0, -1.0, -900.0),
        max: Vec3::new(900.0, 0.0, 900.0),
    });
    let geometry = Geometry {
        meshes: vec![mesh],
        terrains: vec![],
    };
    let mut level_data = LevelData {
        spawn_points: vec![Vec3::Y * 0.01],
        kill_height_m: -20.0,
        geometry,
        ..Default::default()
    };
    change(&mut level_data.rules);
    World::load(&level_data.bake()).unwrap()
}

/// Attaches character 1 at world time zero.
pub(crate) fn attach(
    world: &World,
    login: u64,
    saved: &[u8],
    spawn: &[u8],
) -> Result<Character, Unreadable> {
    Character::attach(
        world,
        CharacterId(1),
        LoginId(login),
        saved,
        spawn,
        WorldTime::ZERO,
    )
}

pub(crate) fn spawn_default(world: &World) -> Character {
    attach(
        world,
        1,
        &[],
        &SpawnOptions::default().encode(&Default::default()).concat(),
    )
    .unwrap()
}

pub(crate) fn input_time(session_us: u64, world_us: u64) -> InputTime {
    InputTime {
        session_time: Duration::from_micros(session_us),
        now: WorldTime::from_micros(world_us),
        answer_delay: Duration::ZERO,
    }
}

/// An authority, and an owner that has no latency and can be made to misbehave.
pub(crate) struct Pair {
    pub(crate) world: World,
    pub(crate) character: Character,
    pub(crate) stats: MoveStats,
    pub(crate) server_us: u64,
    pub(crate) owner: State,
    pub(crate) last: Move,
    /// The id of the last correction that the owner applied.
    pub(crate) correction: u8,
}

impl Pair {
    pub(crate) fn new(change: impl FnOnce(&mut Rules)) -> Self {
        let world = flat_world(change);
        let character = spawn_default(&world);
        // Both counters wrap early in every test.
        let last = Move {
            number: u32::MAX - 5,
            end_us: u32::MAX - 100_000,
            ..Move::default()
        };
        let mut pair = Self {
            world,
            character,
            stats: MoveStats::default(),
            server_us: 0,
            owner: State::default(),
            last,
            correction: 0,
        };
        assert_eq!(pair.take_correction(), Some(Reason::Spawn));
        pair
    }

    pub(crate) fn running() -> Self {
        let mut pair = Self::new(|_| ());
        pair.run(50);
        pair
    }

    pub(crate) fn reply(&mut self) -> Reply {
        self.character
            .reply(&self.world, WorldTime::from_micros(self.server_us))
    }

    /// The owner applies the pending correction, if there is one.
    pub(crate) fn take_correction(&mut self) -> Option<Reason> {
        let Reply::Correction(correction) = self.reply() else {
            return None;
        };
        self.owner = correction.state;
        self.correction = correction.id;
        Some(correction.reason)
    }

    /// The owner makes a move, and the packet for it.
    pub(crate) fn predict(&mut self, input: Input, duration_us: u32) -> MovePacket {
        self.last = Move {
            number: self.last.number.wrapping_add(1),
            end_us: self.last.end_us.wrapping_add(duration_us),
            duration_us,
            world_time_us: self.server_us,
            input,
            contacts: Default::default(),
            view_lag: Default::default(),
        };
        step(
            &self.world,
            &mut Cache::default(),
            &mut self.owner,
            input,
            duration_us,
            self.server_us,
            &[],
        );
        let acks = ViewAcks {
            view: 0,
            snapshots: Acks::starting_at(0),
            wants_steady_updates: false,
            unwanted_slots: 0,
            lacks_attributes: None,
        };
        MovePacket {
            acks,
            correction: self.correction,
            outcome: MoveResult::of(&self.owner),
            moves: vec![self.last],
        }
    }

    pub(crate) fn walk(&mut self) -> MovePacket {
        self.predict(Input::towards(Vec3::X), FRAME_US)
    }

    /// Advances the server's clock.
    pub(crate) fn after(&mut self, elapsed_us: u32) -> InputTime {
        self.server_us += u64::from(elapsed_us);
        input_time(self.server_us, self.server_us)
    }

    pub(crate) fn deliver(&mut self, packet: &MovePacket, elapsed_us: u32) {
        let time = self.after(elapsed_us);
        self.character
            .receive_moves(&self.world, packet, None, time, &mut self.stats);
    }

    pub(crate) fn run(&mut self, frames: usize) {
        for _ in 0..frames {
            let packet = self.walk();
            self.deliver(&packet, FRAME_US);
        }
    }

    pub(crate) fn wait(&mut self, elapsed_us: u32) {
        let time = self.after(elapsed_us);
        self.character
            .force_update_if_due(&self.world, time, &mut self.stats);
    }

    pub(crate) fn command(&mut self, command: CharacterCommand) {
        let time = self.after(0);
        self.character
            .apply_command(&self.world, &command, time, &mut self.stats)
            .unwrap();
    }

    /// The owner is off by `error_m` in each of `frames`, and takes each correction at once.
    /// Returns the times of the corrections, in milliseconds.
    pub(crate) fn drift(&mut self, error_m: f64, frames: usize) -> Vec<u64> {
        let mut corrected_at_ms = Vec::new();
        for _ in 0..frames {
            self.owner.feet.z = self.character.state().feet.z + error_m;
            self.run(1);
            if self.take_correction().is_some() {
                corrected_at_ms.push(self.server_us / 1000);
            }
        }
        corrected_at_ms
    }

    /// Connects through `gateway`, which makes a new connection if it differs from the last.
    pub(crate) fn connect(&mut self, gateway: u32, time: InputTime) {
        let epoch = Epoch {
            gateway: GatewayId(gateway),
            ..Epoch::default()
        };
        self.character
            .connect(&self.world, epoch, time, &mut self.stats);
    }

    pub(crate) fn x(&self) -> f64 {
        self.character.state().feet.x
    }
}
