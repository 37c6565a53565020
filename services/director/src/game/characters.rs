//! The calls that admit, change and remove characters.

use super::calls::{Call, Wait};
use super::checks::{self, at_most, batch, batch_size, inside, number, wrong};
use super::{Game, effects};
use crate::Applicant;
use std::collections::BTreeSet;
use throng_authority::{Arrival, Change, Course, Goal, Order};
use throng_ownership::ZoneGrid;
use throng_protocol::{Appearance, WorldRef};
use throng_rpc::cluster::errand::Content;
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::{Birth, Erasure, Fact, FactKey};
use throng_rpc::v1::{
    ApplyEffectRequest, IssueTicketRequest, Npc, RemoveRequest, SendRequest, SpawnRequest,
    SteerRequest, Steering, TeleportRequest, UpdateRequest,
};
use throng_rpc::{MAIN_WORLD, is_bot_login};
use tonic::Status;

const MAX_NPCS: usize = 100_000;
const MAX_WAYPOINTS: usize = 64;
const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_RECIPIENTS: usize = 100_000;

/// A character that a request names.
pub(super) struct Subject {
    pub(super) world: u32,
    is_npc: bool,
    is_bot: bool,
}

impl Subject {
    fn new(world: u32, is_npc: bool, login: u64) -> Self {
        Self {
            world,
            is_npc,
            is_bot: is_bot_login(login),
        }
    }
}

/// Erases what an NPC has stored. A player that had the id before keeps its places in other worlds.
pub(super) fn erasure_of(birth: &Birth, earlier: Option<Erasure>) -> Erasure {
    // A range from a bot's login to a real one would hold such a player's.
    let earlier =
        earlier.filter(|earlier| is_bot_login(earlier.before) == is_bot_login(birth.login));
    let first = earlier.map_or(birth.login, |earlier| earlier.first.min(birth.login));
    let before = earlier
        .map_or(0, |earlier| earlier.before)
        .max(birth.login + 1);
    Erasure { first, before }
}

fn as_content(order: &Order) -> Content {
    Content::Order(order.encode().into())
}

impl Game {
    /// None if it is in no world, and may be skipped.
    pub(super) fn subject(
        &self,
        field: &str,
        character: u64,
        may_skip: bool,
    ) -> Result<Option<Subject>, Status> {
        let seated = self
            .roll
            .living(character)
            .map(|seated| Subject::new(seated.world, seated.is_npc, seated.epoch.login));
        match seated.or_else(|| {
            self.facts()
                .birth(character)
                .map(|birth| Subject::new(birth.world, true, birth.login))
        }) {
            None if !self.has_heard_all() => Err(Status::unavailable(format!(
                "{field} is not known, but a gateway has yet to report"
            ))),
            None if !may_skip => Err(Status::not_found(format!(
                "{field} is {character}, which is not in any world"
            ))),
            found => Ok(found),
        }
    }

    /// The same, and also None if `call` must leave it alone.
    fn subject_of(
        &self,
        call: &Call,
        field: &str,
        character: u64,
        may_skip: bool,
    ) -> Result<Option<Subject>, Status> {
        Ok(self
            .subject(field, character, may_skip)?
            .filter(|subject| subject.is_bot || !call.bots_only))
    }

    /// The highest number under which a character has lately played, or been spawned or removed.
    fn last_login(&self, character: u64) -> u64 {
        let version = self
            .facts()
            .get(FactKey::character(character))
            .map_or(0, |fact| fact.version);
        version.max(
            self.roll
                .get(character)
                .map_or(0, |seated| seated.epoch.login),
        )
    }

    /// The store has yet to be asked for its last login and its gateway.
    pub fn admit(
        &mut self,
        now_us: u64,
        request: &IssueTicketRequest,
    ) -> Result<Applicant, Status> {
        let IssueTicketRequest {
            character_id,
            world,
            position,
            relocate,
            profile,
            attributes,
            visibility,
            team,
            is_bot,
        } = request.clone();
        if self
            .facts()
            .birth(character_id)
            .is_some_and(|birth| is_bot || !is_bot_login(birth.login))
        {
            return Err(Status::already_exists(format!(
                "character_id is {character_id}, which is an NPC"
            )));
        }
        let mut applicant = self.applicant(
            now_us,
            &Npc {
                character_id,
                world,
                position,
                profile,
                attributes,
                visibility,
                team,
            },
        )?;
        applicant.arrival.relocate = relocate;
        applicant.is_bot = is_bot;
        Ok(applicant)
    }

    fn applicant(&mut self, now_us: u64, asked: &Npc) -> Result<Applicant, Status> {
        let (character, level) = (asked.character_id, self.world(asked.world)?);
        if character == 0 {
            return Err(wrong("character_id", "must be set, and not to 0"));
        }
        let (profile, mut attributes) = (
            checks::profile(&level, &asked.profile)?,
            checks::attributes(&asked.attributes)?,
        );
        attributes.retain(|_, value| !value.is_empty());
        let visibility = checks::visibility(asked.visibility)?.unwrap_or_default();
        let feet = asked
            .position
            .map(|position| checks::spot(&level, now_us, profile, position))
            .transpose()?;
        let appearance = Appearance {
            attributes,
            visibility,
            team: asked.team,
            is_npc: false,
        };
        let last_login = self.last_login(character);
        let arrival = Arrival {
            world: asked.world,
            feet,
            relocate: true,
            profile,
            appearance,
        };
        Ok(Applicant {
            character,
            arrival,
            level,
            last_login,
            playing_on: None,
            is_bot: false,
        })
    }

    pub fn spawn(&mut self, now_us: u64, request: &SpawnRequest) -> Result<Call, Status> {
        let (mut call, mut ids) = (
            self.begin(now_us, "Spawn", &request.idempotency_key)?,
            BTreeSet::new(),
        );
        call.bots_only = request.are_bots;
        let mut missed = Vec::new();
        let facts = batch("npcs", &request.npcs, |npc| {
            let (
                Applicant {
                    character,
                    mut arrival,
                    level,
                    last_login,
                    ..
                },
                key,
            ) = (
                self.applicant(now_us, npc)?,
                FactKey::character(npc.character_id),
            );
            if !ids.insert(character) {
                return Err(wrong("character_id", "is in the batch twice"));
            } else if let Some(repeated) = self.written_by(&call, key) {
                return Ok(Some(repeated.clone()));
            } else if request.are_bots && !is_bot_login(last_login) {
                missed.push(character);
                return Ok(None);
            } else if self
                .subject("character_id", character, true)?
                .is_some_and(|held| request.are_bots || !held.is_bot)
            {
                return Err(Status::already_exists(format!(
                    "character_id is {character}, which is in a world already"
                )));
            }
            let feet = arrival.feet.unwrap_or_else(|| level.spawn_point(character));
            let zone = ZoneGrid {
                size_m: self.definition.info.zone_size_m,
            }
            .zone_at(npc.world, [feet.x, feet.z]);
            arrival.appearance.is_npc = true;
            let (login, arrival) = (
                call.version().max(last_login + 1),
                arrival.store(&level).into(),
            );
            let birth = Birth {
                world: npc.world,
                zone_x: zone.x,
                zone_z: zone.z,
                arrival,
                login,
            };
            Ok(Some(self.fact(&call, key, Body::Birth(birth), false)))
        })?;
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        call.outcome.missed = missed;
        let others = self
            .facts()
            .characters()
            .filter(|fact| fact.expires_us == 0 && !ids.contains(&fact.key().id));
        if others.count() + facts.len() > MAX_NPCS {
            return Err(Status::resource_exhausted(format!(
                "npcs would bring the cluster over its limit of {MAX_NPCS}"
            )));
        }
        let wait = |fact: &Fact| {
            if let Some(Body::Birth(birth)) = &fact.body {
                Some((fact.key().id, Wait::Playing(birth.login)))
            } else {
                None
            }
        };
        (call.waits, call.facts) = (facts.iter().filter_map(wait).collect(), facts);
        Ok(call)
    }

    pub fn remove(&mut self, now_us: u64, request: &RemoveRequest) -> Result<Call, Status> {
        let mut call = self
            .begin(now_us, "Remove", &request.idempotency_key)?
            .only_for_bots(request.bots_only);
        batch_size("character_ids", request.character_ids.len())?;
        at_most("reason", request.reason.len(), 256, "bytes")?;
        for (index, &character) in request.character_ids.iter().enumerate() {
            let fact = match self.written_by(&call, FactKey::character(character)) {
                Some(repeated) => repeated.clone(),
                None if request.bots_only && !is_bot_login(self.last_login(character)) => {
                    call.outcome.missed.push(character);
                    continue;
                }
                None => {
                    let may_skip = request.skip_missing || request.delete_data;
                    self.subject(&format!("character_ids[{index}]"), character, may_skip)?;
                    let mut fact = self.removal(&call, character, &request.reason);
                    if request.delete_data {
                        fact.erasure = Some(Erasure {
                            first: 0,
                            before: fact.version,
                        });
                    }
                    fact
                }
            };
            call.waits.push((character, Wait::Gone(fact.version)));
            call.facts.push(fact);
        }
        Ok(call)
    }

    pub(super) fn removal(&self, call: &Call, character: u64, reason: &str) -> Fact {
        let fact = self.fact(
            call,
            FactKey::character(character),
            Body::Removal(reason.into()),
            true,
        );
        let birth = self.facts().birth(character);
        let seated = self.roll.get(character).map(|seated| seated.epoch.login);
        // Its login may be from a director whose clock is ahead.
        let login = seated
            .filter(|&login| is_bot_login(login) || !call.bots_only)
            .max(birth.map(|birth| birth.login));
        let erasure = birth
            .map(|birth| erasure_of(birth, fact.erasure))
            .or(fact.erasure);
        Fact {
            version: fact.version.max(login.unwrap_or(0)) + 1,
            erasure,
            ..fact
        }
    }

    /// Starts an order for each item of a batch.
    fn command<T>(
        &mut self,
        call: Call,
        (field, items, may_skip): (&str, &[T], bool),
        character_of: fn(&T) -> u64,
        mut order: impl FnMut(&mut Self, &T, &Subject) -> Result<Order, Status>,
    ) -> Result<Call, Status> {
        let contents = batch(field, items, |item| {
            let subject = self.subject_of(&call, "character_id", character_of(item), may_skip)?;
            subject
                .map(|subject| Ok(as_content(&order(self, item, &subject)?)))
                .transpose()
        })?;
        self.dispatch(
            call,
            items
                .iter()
                .zip(0..)
                .zip(contents)
                .map(|((item, index), content)| (character_of(item), index, content))
                .collect(),
        )
    }

    /// Gives an order that the API has no call for.
    pub fn order(&mut self, now_us: u64, character: u64, order: &Order) -> Result<Call, Status> {
        let call = self.begin(now_us, "", "")?;
        self.command(
            call,
            ("orders", &[character], false),
            |&character| character,
            |_, _, _| Ok(order.clone()),
        )
    }

    pub fn steer(&mut self, now_us: u64, request: &SteerRequest) -> Result<Call, Status> {
        let call = self
            .begin(now_us, "Steer", &request.idempotency_key)?
            .only_for_bots(request.bots_only);
        self.command(
            call,
            ("steerings", &request.steerings, request.skip_missing),
            |item| item.character_id,
            |game, item, subject| {
                if !subject.is_npc {
                    return Err(Status::failed_precondition(format!(
                        "character_id is {}, which is a player",
                        item.character_id
                    )));
                } else if item.chase_character_id != 0 {
                    game.subject(
                        "chase_character_id",
                        item.chase_character_id,
                        request.skip_missing,
                    )?;
                }
                course(item).map(Order::Steer)
            },
        )
    }

    pub fn update(&mut self, now_us: u64, request: &UpdateRequest) -> Result<Call, Status> {
        let call = self
            .begin(now_us, "Update", &request.idempotency_key)?
            .only_for_bots(request.bots_only);
        self.command(
            call,
            ("changes", &request.changes, request.skip_missing),
            |item| item.character_id,
            |game, item, _| {
                let profile = item
                    .profile
                    .as_ref()
                    .map(|name| checks::profile(&game.definition.world, name))
                    .transpose()?;
                let (attributes, visibility) = (
                    checks::attributes(&item.attributes)?,
                    checks::visibility(item.visibility)?,
                );
                Ok(Order::Change(Change {
                    profile,
                    attributes,
                    visibility,
                    team: item.team,
                }))
            },
        )
    }

    pub fn teleport(&mut self, now_us: u64, request: &TeleportRequest) -> Result<Call, Status> {
        let call = self.begin(now_us, "Teleport", &request.idempotency_key)?;
        self.command(
            call,
            ("destinations", &request.destinations, request.skip_missing),
            |item| item.character_id,
            |game, item, subject| {
                let world = item.world.unwrap_or(subject.world);
                let level = game.world(world)?;
                let Some(position) = item.position else {
                    let world_ref = WorldRef {
                        world,
                        level_hash: level.hash(),
                    };
                    return Ok(Order::Travel(
                        world_ref,
                        level.spawn_point(item.character_id),
                    ));
                };
                // Only its zone knows its size, and for certain which world it is in.
                let feet = checks::place_for_any_profile(&level, now_us, position)?;
                Ok(match item.world {
                    Some(world) => Order::Travel(
                        WorldRef {
                            world,
                            level_hash: level.hash(),
                        },
                        feet,
                    ),
                    None => Order::Teleport(feet),
                })
            },
        )
    }

    pub fn apply_effect(
        &mut self,
        now_us: u64,
        request: &ApplyEffectRequest,
    ) -> Result<Call, Status> {
        let call = self
            .begin(now_us, "ApplyEffect", &request.idempotency_key)?
            .only_for_bots(request.bots_only);
        self.command(
            call,
            ("effects", &request.effects, request.skip_missing),
            |item| item.character_id,
            |game, item, _| effects::order(item, &game.definition.world),
        )
    }

    /// `nearby` has, for each message, the players that its sphere touches.
    pub fn send(
        &mut self,
        now_us: u64,
        request: &SendRequest,
        nearby: &[Vec<u64>],
    ) -> Result<Call, Status> {
        let (call, mut items) = (
            self.begin(now_us, "Send", &request.idempotency_key)?
                .only_for_bots(request.bots_only),
            Vec::new(),
        );
        batch_size("messages", request.messages.len())?;
        for (index, message) in request.messages.iter().enumerate() {
            let near = nearby.get(index).map_or(&[][..], Vec::as_slice);
            let mut read = || {
                at_most("payload", message.payload.len(), MAX_MESSAGE_BYTES, "bytes")?;
                at_most(
                    "character_ids",
                    items.len() + message.character_ids.len() + near.len(),
                    MAX_RECIPIENTS,
                    "recipients in all",
                )?;
                for character in
                    BTreeSet::from_iter(message.character_ids.iter().chain(near).copied())
                {
                    let may_skip = request.skip_missing || near.contains(&character);
                    let subject = self.subject_of(&call, "character_ids", character, may_skip)?;
                    if subject.as_ref().is_some_and(|subject| subject.is_npc) {
                        return Err(Status::failed_precondition(format!(
                            "character_ids has {character}, which is an NPC"
                        )));
                    }
                    items.push((
                        character,
                        index as u64,
                        subject.map(|_| Content::Message(message.payload.clone())),
                    ));
                }
                Ok(())
            };
            read().map_err(inside(format!("messages[{index}]")))?;
        }
        let mut call = self.dispatch(call, items)?;
        call.waits.retain(|_| !request.without_waiting);
        Ok(call)
    }

    /// Removes a bot that is an NPC, once a real player has its id.
    fn dismiss_displaced_bot(&mut self, now_us: u64, character: u64, login: u64) {
        if !is_bot_login(login)
            && self
                .facts()
                .birth(character)
                .is_some_and(|birth| is_bot_login(birth.login))
        {
            let call = Call::of(now_us, login).only_for_bots(true);
            self.worlds.learn(vec![self.removal(&call, character, "")]);
        }
    }

    /// Takes a character out of a world that has been deleted, and notes which world an NPC is in.
    pub(super) fn keep_in_a_world(&mut self, now_us: u64, character: u64) {
        let Some(seated) = self
            .roll
            .living(character)
            .filter(|seated| seated.has_played)
            .cloned()
        else {
            return;
        };
        self.dismiss_displaced_bot(now_us, character, seated.epoch.login);
        let (deletion, key) = (
            self.facts()
                .get(FactKey::world(seated.world))
                .filter(|fact| fact.expires_us > 0),
            FactKey::character(character),
        );
        let birth = self
            .facts()
            .birth(character)
            .filter(|birth| birth.login == seated.epoch.login);
        // Every director does this, and all name it alike.
        let call = deletion.map(|fact| {
            Call::of(now_us, fact.version ^ seated.epoch.login)
                .only_for_bots(is_bot_login(seated.epoch.login))
        });
        match (call, birth, self.facts().get(key)) {
            (Some(call), Some(_), _) => {
                _ = self.worlds.learn(vec![self.removal(&call, character, "")])
            }
            (Some(call), None, _) if !seated.is_npc => {
                let home = Order::Evacuate(WorldRef {
                    world: MAIN_WORLD,
                    level_hash: self.definition.world.hash(),
                });
                if let Err(status) =
                    self.dispatch(call, vec![(character, 0, Some(as_content(&home)))])
                {
                    tracing::warn!(
                        cause = status.message(),
                        character,
                        "could not take a player out of a deleted world"
                    );
                }
            }
            (None, Some(birth), Some(fact)) if birth.world != seated.world => {
                let arrival = match Arrival::move_stored(&birth.arrival, seated.world) {
                    Ok(arrival) => arrival.into(),
                    Err(error) => {
                        return tracing::error!(character, %error, "cannot read an NPC's arrival");
                    }
                };
                let body = Some(Body::Birth(Birth {
                    world: seated.world,
                    arrival,
                    ..birth.clone()
                }));
                self.worlds.learn(vec![Fact {
                    version: fact.version + 1,
                    body,
                    ..fact.clone()
                }]);
            }
            _ => {}
        }
    }
}

fn course(steering: &Steering) -> Result<Option<Course>, Status> {
    let (points, character) = (
        checks::points("waypoints", &steering.waypoints, MAX_WAYPOINTS)?,
        steering.chase_character_id,
    );
    let (goal, usual_radius_m) = match (points.is_empty(), character) {
        (true, 0) => return Ok(None),
        (false, 0) => (
            Goal::Waypoints {
                points,
                is_loop: steering.is_loop,
            },
            0.5,
        ),
        (true, _) if character != steering.character_id => (
            Goal::Chase {
                character,
                has_arrived: false,
            },
            1.5,
        ),
        _ => {
            return Err(wrong(
                "chase_character_id",
                "must be another character, and goes without waypoints",
            ));
        }
    };
    let or = |value: f64, usual: f64| if value == 0.0 { usual } else { value };
    let arrival_radius_m = number(
        "arrival_radius_m",
        or(steering.arrival_radius_m, usual_radius_m),
        0.1..=1000.0,
    )?;
    Ok(Some(Course {
        goal,
        arrival_radius_m,
        speed_m_s: or(
            number("speed_m_s", steering.speed_m_s, 0.0..=500.0)?,
            f64::INFINITY,
        ),
    }))
}
