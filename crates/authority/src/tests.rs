mod records;

use crate::*;
use throng_collision::{Geometry, Mesh};
use throng_movement::{
    Block, LevelData, Bounds, Cache, Effect, Influence, InfluenceKind, Input, Mode, Object, Route,
    Rules, Shape, State, Vec3, World, step,
};
use throng_netcode::Acks;
use throng_protocol::{Move, MovePacket, MoveResult, Reason, Reply, ViewAcks};

const FRAME_US: u32 = 20_000;

fn flat_world(change: impl FnOnce(&mut Rules)) -> World {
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

/// An authority, and an owner that has no latency and can be made to misbehave.
struct Pair {
    world: World,
    character: Character,
    tally: Tally,
    server_us: u64,
    owner: State,
    last: Move,
    correction: u8,
}

impl Pair {
    fn new(change: impl FnOnce(&mut Rules)) -> Self {
        let world = flat_world(change);
        let character =
            Character::attach(&world, 1, 1, &[], &Arrival::default().encode(), 0).unwrap();
        // Both counters wrap early in every test.
        let last = Move {
            number: u32::MAX - 5,
            end_us: u32::MAX - 100_000,
            ..Move::default()
        };
        let (tally, owner) = Default::default();
        let mut pair = Self {
            world,
            character,
            tally,
            server_us: 0,
            owner,
            last,
            correction: 0,
        };
        assert_eq!(pair.take_correction(), Some(Reason::Spawn));
        pair
    }

    fn running() -> Self {
        let mut pair = Self::new(|_| ());
        pair.run(50);
        pair
    }

    fn take_correction(&mut self) -> Option<Reason> {
        let Reply::Correction(correction) = self.character.reply(&self.world, self.server_us)
        else {
            return None;
        };
        (self.owner, self.correction) = (correction.state, correction.id);
        Some(correction.reason)
    }

    /// The owner makes a move, and the packet for it.
    fn predict(&mut self, input: Input, duration_us: u32) -> MovePacket {
        let (number, end_us) = (
            self.last.number.wrapping_add(1),
            self.last.end_us.wrapping_add(duration_us),
        );
        self.last = Move {
            number,
            end_us,
            duration_us,
            world_time_us: self.server_us,
            input,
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
        };
        MovePacket {
            acks,
            correction: self.correction,
            outcome: MoveResult::of(&self.owner),
            moves: vec![self.last],
        }
    }

    fn stride(&mut self) -> MovePacket {
        self.predict(Input::towards(Vec3::X), FRAME_US)
    }

    fn after(&mut self, elapsed_us: u32) -> Moment {
        self.server_us += u64::from(elapsed_us);
        Moment {
            session_us: self.server_us,
            world_us: self.server_us,
            answer_us: 0,
        }
    }

    fn deliver(&mut self, packet: &MovePacket, elapsed_us: u32) {
        let moment = self.after(elapsed_us);
        self.character
            .receive(&self.world, packet, moment, &mut self.tally);
    }

    fn run(&mut self, frames: usize) {
        for _ in 0..frames {
            let packet = self.stride();
            self.deliver(&packet, FRAME_US);
        }
    }

    fn wait(&mut self, elapsed_us: u32) {
        let moment = self.after(elapsed_us);
        self.character.wait(&self.world, moment, &mut self.tally);
    }

    fn order(&mut self, order: Order) {
        let moment = self.after(0);
        self.character
            .obey(&self.world, &order, moment, &mut self.tally)
            .unwrap();
    }

    /// The owner is off by `error_m` in each of `frames`, and takes each correction at once. Returns their times.
    fn drift(&mut self, error_m: f64, frames: usize) -> Vec<u64> {
        let frame = |_| {
            self.owner.feet.z = self.character.state().feet.z + error_m;
            self.run(1);
            self.take_correction().map(|_| self.server_us / 1000)
        };
        (0..frames).filter_map(frame).collect()
    }

    fn x(&self) -> f64 {
        self.character.state().feet.x
    }
}

#[test]
fn honest_moves_are_applied_once_and_acknowledged() {
    let mut pair = Pair::running();
    let (first, mut second) = (pair.stride(), pair.stride());
    second.moves.insert(0, first.moves[0]);
    [&second, &first, &second]
        .into_iter()
        .for_each(|packet| pair.deliver(packet, FRAME_US));
    assert_eq!(
        pair.tally,
        Tally {
            simulated: 52,
            ..Tally::default()
        }
    );
    assert_eq!(
        pair.character.reply(&pair.world, pair.server_us),
        Reply::Ack(pair.last.number)
    );
    assert_eq!(pair.character.state(), &pair.owner);
}

#[test]
fn the_error_check_compares_position_mode_and_velocity() {
    let verdict = |lie: fn(&mut State)| {
        let mut pair = Pair::running();
        let mut packet = pair.stride();
        lie(&mut pair.owner);
        packet.outcome = MoveResult::of(&pair.owner);
        pair.deliver(&packet, FRAME_US);
        pair.take_correction()
    };
    assert_eq!(verdict(|state| state.feet.z += 0.017), None);
    assert_eq!(
        verdict(|state| state.feet.z += 0.018),
        Some(Reason::Position)
    );
    assert_eq!(
        verdict(|state| state.mode = Mode::Falling),
        Some(Reason::Mode)
    );
    assert_eq!(verdict(|state| state.velocity.z += 0.09), None);
    assert_eq!(
        verdict(|state| state.velocity.z += 0.11),
        Some(Reason::Velocity)
    );
}

#[test]
fn one_error_costs_one_correction_however_long_it_takes_to_arrive() {
    let mut pair = Pair::running();
    pair.owner.feet.z += 1.0;
    pair.run(20);
    assert_eq!(pair.take_correction(), Some(Reason::Position));
    pair.run(20);
    assert_eq!(
        (pair.take_correction(), pair.tally.corrections.len()),
        (None, 1)
    );
}

#[test]
fn the_move_after_a_loss_covers_the_gap_up_to_the_cap() {
    let mut pair = Pair::running();
    let start_x = pair.x();
    let tenth = (0..10).map(|_| pair.stride()).last().unwrap();
    pair.deliver(&tenth, 200_000);
    assert!((pair.x() - start_x - 6.0 * 0.125).abs() < 1e-9);
    assert_eq!(
        (pair.tally.lost, pair.take_correction()),
        (9, Some(Reason::Loss))
    );
}

#[test]
fn a_fast_clock_is_flagged_when_the_burst_is_spent_and_gains_no_more() {
    let mut pair = Pair::new(|rules| {
        (rules.network.budget_burst_us, rules.network.budget_drift) = (250_000, 0.0)
    });
    let mut flagged_at_us = None;
    for _ in 0..10_000 {
        let packet = pair.predict(Input::towards(Vec3::X), 2400);
        pair.deliver(&packet, 2000);
        flagged_at_us = flagged_at_us.or((pair.tally.over_budget > 0).then_some(pair.server_us));
    }
    // 0.25 s at 20% too fast, less the first move, which found the budget already full.
    assert_eq!(flagged_at_us, Some(1_242_000));
    assert!(pair.x() <= 6.0 * (20.0 + 0.25));
    assert_eq!(pair.take_correction(), Some(Reason::Budget));
}

#[test]
fn honest_bursts_never_trip_the_budget() {
    let mut pair = Pair::running();
    for burst in (1..=12).cycle().take(300) {
        let packets: Vec<_> = (0..burst).map(|_| pair.stride()).collect();
        pair.wait(burst * FRAME_US);
        packets.iter().for_each(|packet| pair.deliver(packet, 0));
    }
    assert_eq!(
        (pair.tally.over_budget, pair.tally.corrections.len()),
        (0, 0)
    );
}

#[test]
fn a_flood_of_tiny_moves_is_limited_to_the_budget() {
    let mut pair = Pair::new(|_| ());
    for _ in 0..10_000 {
        let packet = pair.predict(Input::default(), 1);
        pair.deliver(&packet, 100);
    }
    // The burst and one second, at 2 ms a move.
    assert!(
        (750..=756).contains(&pair.tally.simulated),
        "{}",
        pair.tally.simulated
    );
}

#[test]
fn a_silent_client_lands_and_stops_and_its_late_moves_are_retired() {
    let mut pair = Pair::running();
    let jump = pair.predict(Input::towards(Vec3::X).with(Input::JUMP, true), FRAME_US);
    pair.deliver(&jump, FRAME_US);
    pair.wait(250_000);
    assert_eq!(pair.tally.forced_updates, 0);
    (0..15).for_each(|_| pair.wait(50_000));
    assert_eq!(
        (pair.character.state().mode, pair.character.state().velocity),
        (Mode::Walking, Vec3::ZERO)
    );

    let stopped_x = pair.x();
    for _ in 0..50 {
        let late = pair.stride();
        pair.deliver(&late, 0);
    }
    assert_eq!(
        (pair.tally.retired, pair.x(), pair.take_correction()),
        (50, stopped_x, None)
    );
    pair.run(1);
    assert_eq!(pair.take_correction(), Some(Reason::ForcedUpdate));
}

#[test]
fn a_record_continues_its_login_and_gives_another_only_its_place() {
    let mut pair = Pair::running();
    let mut saved = Vec::new();
    pair.character.save(&mut saved);
    let attach = |login, arrival: Arrival| {
        Character::attach(&pair.world, 1, login, &saved, &arrival.encode(), 0).unwrap()
    };
    let elsewhere = Arrival {
        feet: Some(Vec3::Z),
        ..Arrival::default()
    };
    let returned = attach(2, elsewhere.clone());
    assert_eq!(
        (returned.state().feet, returned.last_move()),
        (pair.owner.feet, None)
    );
    assert_eq!(
        attach(
            2,
            Arrival {
                relocate: true,
                ..elsewhere.clone()
            }
        )
        .state()
        .feet,
        Vec3::Z
    );

    pair.character = attach(
        1,
        Arrival {
            relocate: true,
            ..elsewhere
        },
    );
    pair.run(10);
    assert_eq!(
        (pair.character.state(), pair.tally.corrections.len()),
        (&pair.owner, 0)
    );
    saved[0] = 9;
    assert_eq!(
        Character::attach(&pair.world, 1, 1, &saved, &[], 0).err(),
        Some(Unreadable::Version(9))
    );
}

#[test]
fn falling_out_of_the_world_respawns() {
    let mut pair = Pair::running();
    pair.order(Order::Teleport(Vec3::new(1000.0, -19.9, 0.0)));
    assert_eq!(pair.take_correction(), Some(Reason::Teleport));
    pair.run(10);
    assert_eq!(pair.take_correction(), Some(Reason::Respawn));
    assert!(pair.owner.feet.length() < 0.1);
}

#[test]
fn moves_before_the_owner_has_its_state_cause_no_motion() {
    let mut pair = Pair::new(|_| ());
    pair.correction = 0;
    pair.run(10);
    assert_eq!(
        (pair.x(), pair.tally.retired, pair.take_correction()),
        (0.0, 10, Some(Reason::Spawn))
    );
    pair.run(10);
    assert_eq!(
        (pair.character.state(), pair.tally.corrections.len()),
        (&pair.owner, 0)
    );
}

#[test]
fn corrections_keep_their_intervals() {
    assert_eq!(Pair::new(|_| ()).drift(0.1, 12), [20, 120, 220]);
    assert_eq!(Pair::new(|_| ()).drift(0.2, 12), [20, 80, 140, 200]);
    assert_eq!(
        Pair::new(|rules| rules.network.check_interval_us = 200_000).drift(0.2, 12),
        [20, 220]
    );
}

#[test]
fn acknowledgements_keep_their_interval() {
    let mut pair = Pair::new(|rules| rules.network.ack_interval_us = 100_000);
    let is_answered = |_: &u32| {
        pair.run(1);
        pair.character.reply(&pair.world, pair.server_us) != Reply::None
    };
    assert_eq!(
        (1..=15).filter(is_answered).collect::<Vec<_>>(),
        [5, 10, 15]
    );
}

#[test]
fn a_demanded_correction_waits_for_the_next_check_and_comes_once() {
    let mut pair = Pair::running();
    pair.order(Order::IgnoreErrors(true));
    pair.order(Order::Correct);
    pair.run(5);
    assert_eq!(pair.take_correction(), None);
    pair.order(Order::IgnoreErrors(false));
    assert_eq!(pair.drift(0.0, 20).len(), 1);
    assert!(matches!(
        pair.tally.corrections[..],
        [Incident {
            reason: Reason::Forced,
            replay: None,
            ..
        }]
    ));
}

#[test]
fn ignored_errors_are_corrected_once_they_no_longer_are() {
    let mut pair = Pair::running();
    pair.order(Order::IgnoreErrors(true));
    assert!(pair.drift(5.0, 20).is_empty());
    pair.order(Order::IgnoreErrors(false));
    pair.run(1);
    assert_eq!(
        (pair.take_correction(), pair.owner.feet.z),
        (Some(Reason::Position), 0.0)
    );
}

#[test]
fn a_trusted_position_is_adopted_only_within_the_threshold() {
    let mut pair = Pair::new(|rules| rules.network.trusts_client_position = true);
    pair.run(10);
    assert!(pair.drift(0.01, 10).is_empty());
    assert!((pair.character.state().feet.z - 0.1).abs() < 1e-9);
    assert_eq!(pair.drift(0.02, 1).len(), 1);
}

#[test]
fn a_share_of_checks_can_be_made_to_fail() {
    let mut pair = Pair::new(|rules| {
        (
            rules.network.failed_check_share,
            rules.network.correction_interval_us,
        ) = (0.1, 0)
    });
    assert!((160..240).contains(&pair.drift(0.0, 2000).len()));
}

#[test]
fn tiny_moves_do_not_hold_a_character_in_the_air() {
    let mut pair = Pair::running();
    pair.order(Order::Teleport(Vec3::Y * 4.0));
    for _ in 0..8 {
        let packet = pair.predict(Input::default(), 2000);
        pair.deliver(&packet, 200_000);
    }
    assert_eq!(pair.character.state().mode, Mode::Walking);
}

#[test]
fn a_scheduled_effect_applies_once_at_its_time_even_if_the_owner_is_silent() {
    for is_silent in [false, true] {
        let mut pair = Pair::running();
        pair.order(Order::Affect {
            effect: Effect::SetMode(Mode::Flying),
            lead_us: 2_000_000,
        });
        let mut pass = |frames| {
            (0..frames).for_each(|_| {
                if is_silent {
                    pair.wait(FRAME_US)
                } else {
                    pair.run(1)
                }
            });
            (
                pair.character.state().mode,
                pair.character.state().effects_taken,
            )
        };
        assert_eq!(
            [pass(100), pass(1), pass(50)],
            [(Mode::Walking, 0), (Mode::Flying, 1), (Mode::Flying, 1)]
        );
    }
}

#[test]
fn invalid_effects_and_those_past_the_limit_are_refused() {
    let mut pair = Pair::running();
    let (moment, effects) = (
        pair.after(0),
        [Effect::Impulse(Vec3::NAN)]
            .into_iter()
            .chain([Effect::Cancel(1); 40]),
    );
    let obey = |effect| {
        pair.character.obey(
            &pair.world,
            &Order::Affect { effect, lead_us: 0 },
            moment,
            &mut pair.tally,
        )
    };
    let refused = effects.map(obey).filter(Result::is_err).count();
    assert_eq!((refused, pair.character.coming_effects().len()), (1 + 8, 4));
}

#[test]
fn a_slow_clock_puts_an_effect_off_by_two_seconds_at_most() {
    let mut pair = Pair::running();
    pair.order(Order::Affect {
        effect: Effect::SetMode(Mode::Flying),
        lead_us: 1_000_000,
    });
    let mut pass = |frames| {
        for _ in 0..frames {
            let packet = pair.predict(Input::default(), 2000);
            pair.deliver(&packet, 100_000);
        }
        pair.character.state().mode
    };
    assert_eq!([pass(29), pass(1)], [Mode::Walking, Mode::Flying]);
}

#[test]
fn a_stream_of_the_shortest_moves_does_not_hold_a_character_in_the_air() {
    let mut pair = Pair::running();
    pair.order(Order::Teleport(Vec3::Y * 4.0));
    for _ in 0..600 {
        let packet = pair.predict(Input::default(), 1);
        pair.deliver(&packet, 2000);
    }
    assert_eq!(pair.character.state().mode, Mode::Walking);
}

#[test]
fn a_client_that_is_slow_to_start_is_not_moved_on() {
    let mut pair = Pair::new(|_| ());
    pair.wait(1_800_000);
    pair.run(10);
    assert_eq!(
        (pair.tally.forced_updates, pair.tally.corrections.len()),
        (0, 0)
    );
}

#[test]
fn logging_in_again_does_not_shed_a_root() {
    let mut pair = Pair::running();
    let root = Influence {
        key: 1,
        duration_us: 9_000_000,
        kind: InfluenceKind::SpeedScale(0.0),
    };
    pair.order(Order::Affect {
        effect: Effect::Begin(root),
        lead_us: 0,
    });
    pair.run(50);
    let mut saved = Vec::new();
    pair.character.save(&mut saved);
    let returned =
        Character::attach(&pair.world, 1, 2, &saved, &Arrival::default().encode(), 0).unwrap();
    assert_eq!(
        returned.state().influences().collect::<Vec<_>>(),
        [(&root, 8_000_000)]
    );
}

#[test]
fn a_new_connection_may_make_up_the_time_that_it_was_held_but_no_more_and_not_later() {
    // Held for 2 s, on top of a burst of 0.5 s that the last move before had taken 20 ms of.
    for (idle_frames, granted) in [(0, 124), (110, 25)] {
        let mut pair = Pair::running();
        // The attach comes 0.4 s into the new session.
        let attach = Moment {
            session_us: 400_000,
            world_us: pair.server_us + 2_400_000,
            answer_us: 0,
        };
        pair.character
            .connect(&pair.world, 7, attach, &mut pair.tally);
        (pair.server_us, pair.tally) = (0, Tally::default());
        for _ in 0..idle_frames {
            let packet = pair.predict(Input::default(), 2000);
            pair.deliver(&packet, FRAME_US);
        }
        for _ in 0..200 {
            let packet = pair.stride();
            pair.deliver(&packet, 0);
        }
        assert!(
            (granted - 1..=granted).contains(&(pair.tally.simulated - idle_frames)),
            "{:?}",
            pair.tally
        );
    }
}

#[test]
fn an_input_that_is_replayed_late_does_not_shorten_the_time_between_connections() {
    let mut pair = Pair::running();
    let began = Moment {
        session_us: 0,
        world_us: pair.server_us,
        answer_us: 0,
    };
    let later_us = began.world_us + 2_000_000;
    pair.character
        .connect(&pair.world, 7, began, &mut pair.tally);
    pair.character.wait(
        &pair.world,
        Moment {
            world_us: later_us,
            ..began
        },
        &mut pair.tally,
    );
    pair.character.connect(
        &pair.world,
        8,
        Moment {
            world_us: later_us,
            ..began
        },
        &mut pair.tally,
    );
    (pair.server_us, pair.tally) = (0, Tally::default());
    for _ in 0..200 {
        let packet = pair.stride();
        pair.deliver(&packet, 0);
    }
    // The 2 s, and 0.48 s of the burst, in moves of 20 ms.
    assert!(
        (123..=124).contains(&pair.tally.simulated),
        "{:?}",
        pair.tally
    );
}

#[test]
fn resuming_again_and_again_does_not_keep_a_character_in_the_air() {
    let mut pair = Pair::running();
    let moment = pair.after(0);
    pair.character
        .obey(
            &pair.world,
            &Order::Teleport(Vec3::Y * 50.0),
            moment,
            &mut pair.tally,
        )
        .unwrap();
    let heights: Vec<_> = (1..=32)
        .map(|connection| {
            let moment = Moment {
                session_us: 0,
                ..pair.after(500_000)
            };
            pair.character
                .connect(&pair.world, connection, moment, &mut pair.tally);
            pair.character.state().feet.y
        })
        .collect();
    // Twelve seconds are excused, and a fall of 50 m takes 3.2 s.
    assert!(
        heights[23] == 50.0 && heights[24] < 50.0 && heights[31] < 0.1,
        "{heights:?}"
    );
}

#[test]
fn a_large_correction_names_its_cause_and_keeps_moves_that_end_where_the_authority_did() {
    let mut pair = Pair::running();
    pair.run(100);
    (0..10).for_each(|_| _ = pair.predict(Input::towards(Vec3::Z), FRAME_US));
    let packet = pair.stride();
    pair.deliver(&packet, 11 * FRAME_US);
    let [incident] = &pair.tally.corrections[..] else {
        panic!("{:?}", pair.tally)
    };
    assert!(
        incident.explanation().starts_with("Loss")
            && incident.explanation().contains("(10 of them)")
    );
    assert!(
        incident.from.distance(pair.owner.feet) < 1e-4
            && incident.to == pair.character.state().feet
    );

    let Replay {
        mut state, moves, ..
    } = Replay::decode(&incident.replay.as_ref().unwrap().encode()).unwrap();
    // Of 151 moves, the last whole page of 32 and the 23 after it.
    assert_eq!(moves.len(), 55);
    for Stride {
        input,
        duration_us,
        time_us,
        effects,
        ..
    } in moves
    {
        step(
            &pair.world,
            &mut Cache::default(),
            &mut state,
            input,
            duration_us,
            time_us,
            &effects,
        );
    }
    assert_eq!(&state, pair.character.state());
}

#[test]
fn a_block_pushes_an_npc_that_has_come_to_rest() {
    let block = Block {
        centre: Vec3::new(-10.0, 2.0, 0.0),
        size: Vec3::splat(4.0),
        yaw_rad: 0.0,
    };
    let route = Route {
        waypoints: vec![Vec3::new(50.0, 2.0, 0.0)],
        speed_m_s: 4.0,
        ..Route::default()
    };
    let mut object = Object::default();
    object.change(0, 0, Some(Shape::Platform { block, route }));
    let mut world = flat_world(|_| ());
    world.set_object(1, object);
    let mut npc = Character::attach(&world, 1, 1, &[], &Arrival::default().encode(), 0).unwrap();
    for tenths in 1..=50 {
        npc.drive(&world, tenths * 100_000, |_| None, &mut Tally::default());
    }
    // After 5 s the block's front is at 12 m.
    assert!(
        (npc.state().feet.x - 12.34).abs() < 1e-3,
        "{}",
        npc.state().feet
    );
}
