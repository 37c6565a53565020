//! Tests modes, abilities, ladders, parties and large attributes on a bad link, while a host dies.

use crate::game_backend::Backend;
use crate::game_events::Deployment;
use crate::lagged_player::LaggedPlayer;
use crate::process::{ANY_PORT, eventually};
use rustix::process::Signal;
use std::thread;
use throng_client::{Attributes, Event, Input, Mode, State, Vec3};
use throng_rpc::v1::*;

const FLOOR: &str = "v -50 0 -999\nv -50 0 999\nv 200 0 999\nv 200 0 -999\nf 1 2 3 4\n";
/// A ledge 3 m high begins at x = 12.
const WORLD: &str = "version = 1
models = [{ file = 'floor.obj' }, { file = 'floor.obj', position = [62, 3, 0] }]
ladders = [{ min = [11.5, 0, -1], max = [12, 3.1, 1], yaw_deg = 90 }]";
/// A busy machine can stall a client for longer than the usual quarter of a second.
const CONFIG: &str = "abilities.sprint = { flag = 0, speed_scale = 1.5 }
network = { forced_after_us = 5_000_000, budget_burst_us = 5_000_000 }";
const LEAD_S: f64 = 0.5;
const HERO: u64 = 1;
const MEMBER: u64 = 2;
const STRANGER: u64 = 3;

/// The hero, a member of its party 900 m off, and a stranger beside that one.
struct Players([LaggedPlayer; 3]);

impl Players {
    #[track_caller]
    fn until(&mut self, what: &str, holds: impl Fn(&[LaggedPlayer; 3]) -> bool) {
        let frame = || {
            self.0.iter_mut().for_each(LaggedPlayer::run_frame);
            holds(&self.0).then_some(())
        };
        eventually(frame, || format!("waited in vain until {what}"));
    }

    #[track_caller]
    fn until_hero(&mut self, what: &str, holds: impl Fn(&State) -> bool) {
        self.until(what, |[hero, ..]| hero.client.owner().is_some_and(&holds));
    }

    /// Plays on while the backend makes a call.
    fn during<T: Send>(&mut self, call: impl FnOnce() -> T + Send) -> T {
        thread::scope(|scope| {
            let call = scope.spawn(call);
            self.until("the call is answered", |_| call.is_finished());
            call.join().unwrap()
        })
    }

    fn set_mode(&mut self, backend: &Backend, mode: &str) {
        let request = ApplyEffectRequest {
            effects: vec![Effect {
                character_id: HERO,
                lead_s: LEAD_S,
                kind: Some(effect::Kind::Mode(mode.into())),
                ..Default::default()
            }],
            ..Default::default()
        };
        self.during(|| backend.call(async |api| api.apply_effect(request.clone()).await));
    }

    fn grant_sprint(&mut self, backend: &Backend) {
        let names = vec!["sprint".into()];
        let request = UpdateRequest {
            changes: vec![Change {
                character_id: HERO,
                abilities: Some(Abilities { names }),
                lead_s: LEAD_S,
                ..Default::default()
            }],
            ..Default::default()
        };
        self.during(|| backend.call(async |api| api.update(request.clone()).await));
    }

    /// As the authority has it.
    fn heros_speed_m_s(&mut self, backend: &Backend) -> f64 {
        self.during(|| backend.find(HERO)).velocity.unwrap().x
    }
}

fn log_in(backend: &Backend, attributes: &Attributes) -> Players {
    let level = backend.level(0);
    let logins = [(HERO, 7, 0.0), (MEMBER, 7, 900.0), (STRANGER, 0, 902.0)];
    Players(logins.map(|(character_id, party, z)| {
        let request = IssueTicketRequest {
            character_id,
            party,
            position: Some([-5.0, 0.02, z].into()),
            abilities: Some(Abilities::default()),
            attributes: attributes.clone(),
            ..Default::default()
        };
        let issued = backend.call(async |api| api.issue_ticket(request.clone()).await);
        LaggedPlayer::connect(level.clone(), &issued.ticket)
    }))
}

#[test]
#[ignore = "needs redis-server"]
fn a_player_flies_climbs_and_sprints_uncorrected_while_its_party_watches_from_900_m() {
    let deployment = Deployment::with_files(&[
        ("floor.obj", FLOOR),
        ("world.toml", WORLD),
        ("config.toml", CONFIG),
    ]);
    let services = deployment.start_all(&[ANY_PORT; 2]);
    let backend = Backend::with_secrets(&services[0], &deployment.secrets);
    let attributes = Attributes::from([("story".into(), "x".repeat(1019))]);
    let mut players = log_in(&backend, &attributes);
    players.until("the party has met", |[hero, member, _]| {
        hero.client.proxy(MEMBER).is_some() && member.client.proxy(HERO).is_some()
    });

    players.set_mode(&backend, "flying");
    players.until_hero("it flies", |hero| hero.mode == Mode::Flying);
    players.0[0].input = Input::towards(Vec3::new(1.0, 0.2, 0.0));
    players.until_hero("it is over the border", |hero| hero.feet.x > 3.0);
    players.0[0].input = Input::default();
    players.set_mode(&backend, "walking");
    players.until_hero("it has landed", |hero| hero.mode == Mode::Walking);
    players.0[0].input = Input::towards(Vec3::X).with(Input::spare(0), true);
    players.until_hero("it climbs", |hero| hero.mode == Mode::Climbing);
    players.until_hero("it is on the ledge", |hero| hero.feet.x > 18.0);
    assert_eq!(players.heros_speed_m_s(&backend), 6.0);
    players.grant_sprint(&backend);
    players.until_hero("it sprints", |hero| hero.velocity.x > 8.9);

    services[2].signal(Signal::KILL);
    let goal_x = players.0[0].client.owner().unwrap().feet.x + 15.0;
    players.until("the member sees it run on", |[_, member, _]| {
        let hero = member.client.proxy(HERO);
        hero.is_some_and(|hero| hero.received_feet().x > goal_x)
    });
    assert_eq!(players.heros_speed_m_s(&backend), 9.0);
    let [hero, member, _] = &players.0;
    assert!((hero.client.owner().unwrap().feet.y - 3.0).abs() < 0.05);
    assert_eq!(member.client.proxy(HERO).unwrap().attributes(), &attributes);
    assert!(hero.events.contains(&Event::HandedOff));
    for event in &hero.events {
        let is_stranger = *event
            == Event::Appeared {
                character: STRANGER,
            };
        let is_correction = matches!(event, Event::Corrected { .. });
        assert!(!is_stranger && !is_correction, "{event:?}");
    }
}
