//! The game's traffic on a client's control channel: letters and objects down, actions up.

use super::Gateway;
use crate::peer::{Pace, Stage};
use std::collections::VecDeque;
use std::net::SocketAddr;
use throng_netcode::{
    ACTIONS_PER_S, Action, Admission, GameMessage, GatewayMessage, Goodbye, MAX_ACTION_BYTES,
    Transmit,
};
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::{Fact, Notice, Receipt};
use throng_rpc::v1::{self, Event, EventKind};

/// Of each kind, in flight at once. Fragments are acknowledged one by one, and that counts towards a client's rate.
const PARCEL_BYTES: usize = 8192;
const ENVELOPE_BYTES: usize = 12;
const MAX_WAITING_LETTERS: usize = 256;
/// Besides what a client allows itself, those that it repeats on a new connection and those that a stall holds up.
const ACTION_BURST: u64 = 4 * ACTIONS_PER_S;

#[derive(Default)]
pub(crate) struct Mailbox {
    waiting: VecDeque<GameMessage>,
    /// The ids of the letters that are on their way.
    posted: Vec<u64>,
    /// The world whose objects the client has, and up to which change of the facts.
    furnished: Option<(u32, u64)>,
    /// The last action, and the number of its notice.
    untaken: Option<(u32, u64)>,
    actions: Pace,
}

/// How many items of these sizes fill a parcel.
fn parcel(sizes: impl Iterator<Item = usize>) -> usize {
    let before = sizes.scan(0, |total, bytes| {
        Some(std::mem::replace(total, *total + bytes + ENVELOPE_BYTES))
    });
    before.take_while(|&bytes| bytes < PARCEL_BYTES).count()
}

impl Gateway {
    /// Returns why not, if the letter cannot wait.
    pub(super) fn post(&mut self, client: SocketAddr, letter: GameMessage) -> Option<&'static str> {
        let waiting = &mut self.peers.get_mut(&client)?.mailbox.waiting;
        if waiting.len() >= MAX_WAITING_LETTERS {
            return Some("too many messages are waiting for its client");
        }
        waiting.push_back(letter);
        None
    }

    /// Sends each client its next parcel, once it has acknowledged the last.
    pub(super) fn deliver_mail(&mut self, now_us: u64, transmit: &mut Transmit) {
        for peer in self
            .peers
            .values_mut()
            .filter(|peer| peer.stage == Stage::Playing && peer.connection.is_delivered())
        {
            let (
                Admission {
                    character, world, ..
                },
                mailbox,
            ) = (&peer.grant.admission, &mut peer.mailbox);
            let (mut messages, world) = (Vec::new(), *world);
            for errand in mailbox.posted.drain(..) {
                self.reports.receipt(&Receipt {
                    character: *character,
                    errand,
                    refusal: String::new(),
                });
            }
            if let Some((number, _)) = mailbox
                .untaken
                .take_if(|(_, notice)| *notice <= self.reports.heard)
            {
                messages.push(GatewayMessage::ActionsTaken(number));
            }
            if mailbox.furnished != Some((world, self.objects_changed)) {
                let known = mailbox
                    .furnished
                    .filter(|(furnished, _)| *furnished == world)
                    .map_or(0, |(_, change)| change);
                let mut news: Vec<_> = self
                    .facts
                    .objects(world)
                    .filter(|(_, change)| *change > known)
                    .collect();
                news.sort_unstable_by_key(|&(_, change)| change);
                let count = parcel(news.iter().map(|(fact, _)| for_clients(fact).len()));
                let reached = news
                    .get(count)
                    .map_or(self.objects_changed, |(_, change)| change - 1);
                let objects: Vec<_> = news[..count]
                    .iter()
                    .map(|(fact, _)| (fact.key().id as u16, for_clients(fact).to_vec()))
                    .collect();
                let was_elsewhere = mailbox
                    .furnished
                    .replace((world, reached))
                    .is_some_and(|(other, _)| other != world);
                messages.extend(
                    (was_elsewhere || count > 0)
                        .then_some(GatewayMessage::Objects { world, objects }),
                );
            }
            if !mailbox.waiting.is_empty() {
                let count = parcel(mailbox.waiting.iter().map(|letter| letter.payload.len()));
                let letters: Vec<_> = mailbox.waiting.drain(..count).collect();
                mailbox
                    .posted
                    .extend(letters.iter().map(|letter| letter.id));
                messages.push(GatewayMessage::GameMessages(letters));
            }
            messages
                .iter()
                .for_each(|message| peer.say(now_us, message, transmit));
        }
    }

    pub(super) fn take_action(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        action: Action,
        transmit: &mut Transmit,
    ) {
        let Some(peer) = self
            .peers
            .get_mut(&from)
            .filter(|peer| peer.stage == Stage::Playing)
        else {
            return;
        };
        let Admission {
            character,
            world,
            login,
            ..
        } = peer.grant.admission;
        let Action {
            number,
            move_number,
            view_time_us,
            platform_time_us,
            payload,
        } = action;
        if payload.len() > MAX_ACTION_BYTES
            || !peer
                .mailbox
                .actions
                .allows(now_us, 900_000 / ACTIONS_PER_S, ACTION_BURST)
        {
            peer.dismiss(now_us, Goodbye::Flooding, transmit);
            return self.release(character, now_us, Goodbye::Flooding.label());
        }
        let kind = EventKind::Action.into();
        let action = Some(v1::Action {
            payload: payload.into(),
            number,
            move_number,
            view_time_us,
            platform_time_us,
        });
        let record = self
            .sessions
            .get(&character)
            .map(|session| session.custody.latest());
        // It may have been teleported since its ticket was made.
        let world = self
            .sessions
            .get(&character)
            .map_or(world, |session| session.custody.world());
        let event = Event {
            kind,
            character_id: character,
            world,
            time_us: now_us,
            action,
            ..Event::default()
        };
        peer.mailbox.untaken = Some((
            number,
            self.reports.notice(Notice {
                event: Some(event),
                record,
                login,
                ..Notice::default()
            }),
        ));
    }
}

fn for_clients(fact: &Fact) -> &[u8] {
    if let Some(Body::Fixture(fixture)) = &fact.body {
        &fixture.for_clients
    } else {
        &[]
    }
}
