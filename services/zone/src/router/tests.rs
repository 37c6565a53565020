//! Checks the order and the limits of the messages to a zone, and the timing of its ticks.

use super::action::RouterAction;
use super::zones::RunningZones;
use crate::state::messages::{Detach, Leased, ZoneMessage};
use crate::state::metrics::Metrics;
use crate::tick::Zone;
use std::sync::Arc;
use throng_collision::{Geometry, Mesh};
use throng_domain::messages::{AddressedInput, InputItem};
use throng_domain::{Duration, Layout, WorldTime, ZoneId};
use throng_movement::{Bounds, LevelData, Vec3, World};

const LAYOUT: Layout = Layout {
    zone_size_m: 100.0,
    view_radius_m: 50.0,
    max_visible: 256,
    tick_hz: 20,
};
/// A whole number of tick periods.
const START: WorldTime = WorldTime::from_unix_secs(1_800_000_000);

fn after_ms(ms: u64) -> WorldTime {
    START + Duration::from_millis(ms)
}

fn floor() -> Arc<World> {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: Vec3::new(-9.0, -1.0, -9.0),
        max: Vec3::new(9.0, 0.0, 9.0),
    });
    let level = LevelData {
        geometry: Geometry {
            meshes: vec![mesh],
            terrains: vec![],
        },
        spawn_points: vec![Vec3::Y],
        kill_height_m: -50.0,
        ..LevelData::default()
    };
    Arc::new(World::load(&level.bake()).unwrap())
}

fn start(zone: ZoneId, metrics: &Metrics) -> (RunningZones, Box<Zone>) {
    let mut zones = RunningZones::new(LAYOUT, metrics.clone());
    zones.occupy(START, zone, floor());
    let Some(RouterAction::StartZone(_, logic)) = zones.take_actions().pop() else {
        panic!("the zone was not started")
    };
    (zones, logic)
}

fn messages(zones: &mut RunningZones) -> Vec<ZoneMessage> {
    let mut messages = Vec::new();
    for action in zones.take_actions() {
        if let RouterAction::SendToZone(_, message) = action {
            messages.push(message);
        }
    }
    messages
}

fn input() -> Leased<InputItem> {
    Leased {
        input: InputItem::Single(AddressedInput::default()),
        leased_until: START,
    }
}

#[test]
fn a_flood_of_moves_is_shed_and_counted_while_other_messages_get_through_in_order() {
    let metrics = Metrics::register(&Default::default());
    let zone = ZoneId::default();
    let (mut zones, _) = start(zone, &metrics);
    for _ in 0..150_000 {
        zones.queue_input(zone, input());
    }
    zones.send(zone, ZoneMessage::Detach(Detach(Default::default())));
    assert!(
        matches!(&messages(&mut zones)[..], [ZoneMessage::Inputs(inputs), ZoneMessage::Detach(_)] if inputs.0.len() == 32_768)
    );
    assert_eq!(metrics.shed.get("input"), 150_000 - 32_768);

    zones.start_due_ticks(after_ms(50), |_| Vec::new());
    zones.queue_input(zone, input());
    zones.send(zone, ZoneMessage::Detach(Detach(Default::default())));
    assert!(
        matches!(&messages(&mut zones)[..], [ZoneMessage::Tick(_), ZoneMessage::Inputs(inputs), ZoneMessage::Detach(_)] if inputs.0.len() == 1)
    );
}

#[test]
fn a_zone_has_one_tick_under_way_skips_missed_ones_and_follows_an_overrun_at_once() {
    let metrics = Metrics::register(&Default::default());
    let (mut zones, mut logic) = start(ZoneId::default(), &metrics);
    assert_eq!(zones.next_tick_at(), Some(after_ms(50)));
    for (start_ms, end_ms, next_ms) in [(50, 55, 100), (325, 335, 350), (350, 415, 416)] {
        zones.start_due_ticks(after_ms(start_ms), |_| Vec::new());
        zones.start_due_ticks(WorldTime::NEVER, |_| Vec::new());
        let Ok([ZoneMessage::Tick(tick)]) = <[_; 1]>::try_from(messages(&mut zones)) else {
            panic!("there was not exactly one tick")
        };
        let mut times = [start_ms, end_ms].map(after_ms).into_iter();
        let output = logic.tick(&mut || times.next().unwrap(), tick);
        zones.tick_ended(after_ms(end_ms), &output);
        assert_eq!(zones.next_tick_at(), Some(after_ms(next_ms)));
    }
}
