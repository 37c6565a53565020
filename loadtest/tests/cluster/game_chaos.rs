//! The game API's promises under the faults of `chaos`, with a backend that calls again whenever it has no answer.

use crate::backend::{at, effect, npc};
use crate::chaos::{Fault, Run, assert_every_seed_passes};
use crate::sim::{Begun, Cluster};
use std::cell::RefCell;
use std::rc::Rc;
use throng_client::Event;
use throng_director::Watcher;
use throng_ownership::NodeId;
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::{
    ApplyEffectRequest, EventKind, Message, SendRequest, Steering, Vector3, WatchRequest,
};
use tonic::Code;

const NPCS: [u64; 3] = [101, 102, 103];

/// Makes one call after another for one character.
struct Caller {
    character: u64,
    sends: bool,
    acknowledged: u8,
    /// It has asked for the next one, and must go on until it knows.
    has_asked: bool,
    begun: Option<Begun>,
}

impl Caller {
    fn poll(&mut self, cluster: &mut Cluster, may_ask: bool) {
        let idempotency_key = format!("{} {}", self.character, self.acknowledged);
        let outcome = match &mut self.begun {
            Some(begun) => cluster
                .progress(begun)
                .map(|outcome| outcome.map(|outcome| outcome.missed)),
            None if self.has_asked || (may_ask && self.acknowledged < 200) => {
                self.has_asked = true;
                let begun = cluster.begin(|game, now_us| {
                    if self.sends {
                        let message = Message {
                            payload: vec![self.acknowledged].into(),
                            character_ids: vec![self.character],
                            ..Default::default()
                        };
                        game.send(
                            now_us,
                            &SendRequest {
                                messages: vec![message],
                                idempotency_key,
                                ..Default::default()
                            },
                            &[],
                        )
                    } else {
                        let effects =
                            vec![effect(self.character, Kind::Impulse(Vector3::default()))];
                        game.apply_effect(
                            now_us,
                            &ApplyEffectRequest {
                                effects,
                                idempotency_key,
                                skip_missing: false,
                                bots_only: false,
                            },
                        )
                    }
                });
                begun.map(|begun| self.begun = Some(begun)).err().map(Err)
            }
            None => None,
        };
        match outcome.inspect(|_| self.begun = None) {
            Some(Ok(missed)) if missed.is_empty() => {
                (self.acknowledged, self.has_asked) = (self.acknowledged + 1, false)
            }
            // A new director does not know of a player who is between two gateways.
            Some(Err(status)) => assert!(
                matches!(
                    status.code(),
                    Code::Unavailable | Code::NotFound | Code::FailedPrecondition
                ),
                "{status:?}"
            ),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Backend {
    callers: Vec<Caller>,
    is_winding_down: bool,
    watcher: Option<(NodeId, Watcher)>,
    cursor: Vec<u8>,
    events: Vec<throng_rpc::v1::Event>,
    turns: u32,
    /// The store was empty while no director and no gateway that had been told of the NPCs ran.
    has_lost_every_copy: bool,
}

impl Backend {
    fn poll(&mut self, cluster: &mut Cluster) {
        self.turns += 1;
        let may_ask = !self.is_winding_down && self.turns.is_multiple_of(4);
        self.callers
            .iter_mut()
            .for_each(|caller| caller.poll(cluster, may_ask));
        cluster
            .players
            .iter_mut()
            .filter(|_| may_ask)
            .for_each(|player| _ = player.client.act(b""));
        self.has_lost_every_copy |= !cluster.has_any_facts();
        let Some(director) = &mut cluster.director.running else {
            return;
        };
        self.watcher.take_if(|(id, _)| *id != director.id);
        let request = WatchRequest {
            cursor: self.cursor.clone().into(),
            kinds: Vec::new(),
        };
        let (_, watcher) = self
            .watcher
            .get_or_insert_with(|| (director.id, director.game.watch(&request).unwrap()));
        if let Some(response) = director.game.read(watcher) {
            self.cursor = response.cursor.into();
            self.events.extend(response.events);
        }
    }
}

fn play(run: &mut Run) {
    run.faults[0].retain(|fault| !matches!(fault, Fault::LogIn | Fault::LogOut));
    let (cluster, backend) = (&mut run.cluster, Rc::new(RefCell::new(Backend::default())));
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
        begun: None,
    };
    backend.borrow_mut().callers = tasks.map(caller).collect();
    let polled = backend.clone();
    run.backend = Box::new(move |cluster| polled.borrow_mut().poll(cluster));
    run.play();
    backend.borrow_mut().is_winding_down = true;
    run.cluster
        .players
        .iter_mut()
        .for_each(|player| player.link.loss = 0.0);
    run.roam(6.0);
    judge(run, &backend.borrow());
}

fn judge(
    Run {
        cluster, is_harsh, ..
    }: &mut Run,
    backend: &Backend,
) {
    // The last copy may have been on its way to a director.
    let are_npcs_lost = backend.has_lost_every_copy && cluster.store.facts.birth(NPCS[0]).is_none();
    let npcs = if are_npcs_lost { &[][..] } else { &NPCS[..] };
    let is_alive =
        |caller: &&Caller| !NPCS.contains(&caller.character) || npcs.contains(&caller.character);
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
            "calls for {character} never ended"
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
            let taken = cluster.judge.states[&character].effects_taken;
            assert!(
                taken == acknowledged || (*is_harsh && taken < acknowledged),
                "{character} took {taken} of {acknowledged} effects"
            );
        }
    }
    for player in &mut cluster.players {
        let own = backend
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
            .events
            .iter()
            .all(|event| event.kind() != EventKind::Left),
        "somebody left"
    );
    let owned = |cluster: &Cluster| {
        cluster
            .hosts()
            .into_iter()
            .map(|host| cluster.characters_on(host))
            .sum::<usize>()
    };
    cluster.run_until(0.5, |cluster| {
        owned(cluster) == cluster.players.len() + npcs.len()
    });
    npcs.iter()
        .for_each(|&npc| _ = cluster.remove(npc, "").unwrap());
    (0..cluster.players.len()).for_each(|player| cluster.log_out(player));
    cluster.run(37.0);
    assert_eq!(cluster.leftovers(), 0);
}

#[test]
fn effects_messages_actions_and_npcs_are_neither_lost_nor_doubled_under_any_seed() {
    assert_every_seed_passes("0..200", play);
}
