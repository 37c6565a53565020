//! This scenario checks that the game API's calls take effect exactly once under random faults,
//! with a backend that calls again whenever it has no answer.

use super::event_feed::EventFeed;
use super::run::{Run, assert_every_seed_passes};
use std::cell::RefCell;
use std::rc::Rc;
use throng_client::Event;
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::{ApplyEffectRequest, EventKind, Message, SendRequest, Steering, Vector3};
use throng_sim::{Cluster, PendingCall, Player, at, effect, npc};
use tonic::{Code, Status};

const NPCS: [u64; 3] = [101, 102, 103];

/// Makes one call after another for one character.
struct Caller {
    character: u64,
    /// The calls are messages to the client. Otherwise they are effects.
    sends: bool,
    /// How many calls have succeeded.
    acknowledged: u8,
    /// The next call has been made at least once, and must be repeated until it succeeds.
    has_asked: bool,
    pending: Option<PendingCall>,
}

impl Caller {
    fn poll(&mut self, cluster: &mut Cluster, may_ask: bool) {
        if let Some(pending) = &mut self.pending {
            let Some(result) = cluster.poll_call(pending) else {
                return;
            };
            self.pending = None;
            match result {
                Ok(outcome) if outcome.missed.is_empty() => {
                    self.acknowledged += 1;
                    self.has_asked = false;
                }
                Ok(_) => {}
                Err(status) => assert_worth_repeating(&status),
            }
        } else if self.has_asked || (may_ask && self.acknowledged < 200) {
            self.has_asked = true;
            match self.begin_next_call(cluster) {
                Ok(pending) => self.pending = Some(pending),
                Err(status) => assert_worth_repeating(&status),
            }
        }
    }

    fn begin_next_call(&self, cluster: &mut Cluster) -> Result<PendingCall, Status> {
        let idempotency_key = format!("{} {}", self.character, self.acknowledged);
        if self.sends {
            let message = Message {
                payload: vec![self.acknowledged].into(),
                character_ids: vec![self.character],
                ..Default::default()
            };
            let request = SendRequest {
                messages: vec![message],
                idempotency_key,
                ..Default::default()
            };
            cluster.begin_call(|game, now| game.send(now, &request, &[]))
        } else {
            let request = ApplyEffectRequest {
                effects: vec![effect(self.character, Kind::Impulse(Vector3::default()))],
                idempotency_key,
                skip_missing: false,
                bots_only: false,
            };
            cluster.begin_call(|game, now| game.apply_effect(now, &request))
        }
    }
}

fn assert_worth_repeating(status: &Status) {
    // A new director does not know of a player who is between two gateways.
    assert!(
        matches!(
            status.code(),
            Code::Unavailable | Code::NotFound | Code::FailedPrecondition
        ),
        "{status:?}"
    );
}

#[derive(Default)]
struct Backend {
    callers: Vec<Caller>,
    is_winding_down: bool,
    feed: EventFeed,
    turns: u32,
    /// The store was empty while no director and no gateway that had been told of the NPCs ran.
    has_lost_every_copy: bool,
}

impl Backend {
    fn poll(&mut self, cluster: &mut Cluster) {
        self.turns += 1;
        let may_ask = !self.is_winding_down && self.turns.is_multiple_of(4);
        for caller in &mut self.callers {
            caller.poll(cluster, may_ask);
        }
        if may_ask {
            for player in &mut cluster.players {
                // A client that is over its limit refuses the action, and does not number it.
                _ = player.client.act(b"");
            }
        }
        self.has_lost_every_copy |= !cluster.has_any_registry_entries();
        self.feed.read(cluster);
    }
}

fn play(run: &mut Run) {
    run.forbid_logins_and_logouts();
    let cluster = &mut run.cluster;
    let backend = Rc::new(RefCell::new(Backend::default()));
    cluster
        .spawn(NPCS.map(|id| npc(id, at(5.0, 0.0, 5.0))).into())
        .unwrap();
    let waypoints = [(8.0, 8.0), (-8.0, 8.0), (-8.0, -8.0), (8.0, -8.0)]
        .map(|(x, z)| Vector3 { x, y: 0.0, z })
        .into();
    cluster
        .steer(Steering {
            character_id: NPCS[0],
            waypoints,
            is_loop: true,
            ..Default::default()
        })
        .unwrap();
    cluster
        .steer(Steering {
            character_id: NPCS[1],
            chase_character_id: 1,
            ..Default::default()
        })
        .unwrap();
    let tasks = (1..=5)
        .flat_map(|player| [(player, true), (player, false)])
        .chain(NPCS.map(|npc| (npc, false)));
    let caller = |(character, sends)| Caller {
        character,
        sends,
        acknowledged: 0,
        has_asked: false,
        pending: None,
    };
    backend.borrow_mut().callers = tasks.map(caller).collect();
    let polled = backend.clone();
    run.backend = Box::new(move |cluster| polled.borrow_mut().poll(cluster));
    run.play();
    backend.borrow_mut().is_winding_down = true;
    for player in &mut run.cluster.players {
        player.link.loss = 0.0;
    }
    run.roam(6.0);
    assert_exactly_once(run, &backend.borrow());
}

fn assert_exactly_once(run: &mut Run, backend: &Backend) {
    let Run {
        cluster, is_harsh, ..
    } = run;
    // The last copy may have been on its way to a director.
    let are_npcs_lost = backend.has_lost_every_copy && !cluster.has_stored_npc(NPCS[0]);
    let npcs = if are_npcs_lost { &[][..] } else { &NPCS[..] };
    let is_alive =
        |caller: &&Caller| !NPCS.contains(&caller.character) || npcs.contains(&caller.character);
    let disconnects: Vec<_> = cluster.players.iter().map(Player::disconnect).collect();
    let disconnects = format!("{disconnects:?}");
    for &Caller {
        character,
        sends,
        acknowledged,
        has_asked,
        ..
    } in backend.callers.iter().filter(is_alive)
    {
        assert!(
            acknowledged > 0 && !has_asked,
            "calls for {character} never ended; the disconnects were {disconnects:?}"
        );
        if sends {
            let payload = |event: &Event| {
                if let Event::Message(payload) = event {
                    Some(payload[0])
                } else {
                    None
                }
            };
            let got: Vec<_> = cluster[character as usize - 1]
                .events
                .iter()
                .filter_map(payload)
                .collect();
            assert!(
                got.iter().copied().eq(0..acknowledged),
                "{character} got {got:?} of {acknowledged} messages"
            );
        } else {
            // Losing a gateway and a host together returns a character to its checkpoint.
            let taken = cluster.newest_state(character).effects_taken;
            assert!(
                taken == acknowledged || (*is_harsh && taken < acknowledged),
                "{character} took {taken} of {acknowledged} effects"
            );
        }
    }
    for player in &mut cluster.players {
        let own = backend
            .feed
            .events
            .iter()
            .filter(|event| event.character_id == player.character);
        let numbers: Vec<_> = own
            .filter_map(|event| Some(event.action.as_ref()?.number))
            .collect();
        let are_all_there = numbers
            .iter()
            .copied()
            .eq(1..player.client.act(b"").unwrap());
        assert!(
            *is_harsh || are_all_there,
            "{}'s actions were {numbers:?}",
            player.character
        );
        assert!(
            npcs.iter().all(|&npc| player.client.proxy(npc).is_some()),
            "{} misses an NPC",
            player.character
        );
    }
    assert!(
        backend
            .feed
            .events
            .iter()
            .all(|event| event.kind() != EventKind::Left),
        "somebody left"
    );

    cluster.run_until(0.5, |cluster| {
        cluster.character_count() == cluster.players.len() + npcs.len()
    });
    for &npc in npcs {
        cluster.remove(npc, "").unwrap();
    }
    for player in 0..cluster.players.len() {
        cluster.log_out(player);
    }
    cluster.run(37.0);
    assert_eq!(cluster.leftovers(), 0);
}

#[test]
fn effects_messages_actions_and_npcs_are_neither_lost_nor_doubled_under_any_seed() {
    assert_every_seed_passes("0..200", play);
}
