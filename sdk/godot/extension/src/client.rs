//! The `ThrongClient` node runs a session each frame, and turns its events into signals.

use crate::convert::{from_godot, to_godot, to_transform};
use crate::level::ThrongLevel;
use crate::pose::ThrongPose;
use godot::classes::ProjectSettings;
use godot::classes::node::ProcessMode;
use godot::classes::notify::NodeNotification;
use godot::global::Error;
use godot::prelude::*;
use std::fmt::Display;
use std::sync::Arc;
use throng_client::{
    ActionError, ConnectError, Event, Input, InstanceShape, LevelCache, MAX_VISIBLE, Options,
    Session, SmoothingMode, Vec3, World,
};

#[derive(Clone, Copy, Default, GodotConvert, Var, Export)]
#[godot(via = i64)]
enum Smoothing {
    #[default]
    Exponential,
    Linear,
    Buffered,
    Off,
}

/// One login. Each frame, before other nodes, it moves the character by its properties and emits
/// what has happened. It goes on while the tree is paused, and logs out when it is freed.
#[derive(GodotClass)]
#[class(init, base = Node)]
struct ThrongClient {
    base: Base<Node>,
    session: Option<Session>,
    has_emitted_disconnected: bool,
    /// How other characters are drawn. It is read on joining.
    #[export]
    smoothing: Smoothing,
    /// Where fetched levels are kept. Empty keeps none. It is read on joining.
    #[export]
    #[init(val = "user://throng/levels".into())]
    cache_folder: GString,
    /// The most characters to see, the nearest first. The cluster's own limit holds in any case.
    #[export(range = (16.0, 8192.0))]
    #[init(val = MAX_VISIBLE.into())]
    max_visible: u32,
    /// Where to go, in world axes. Its length, up to 1, is the strength.
    #[var]
    direction: Vector3,
    /// In radians about +Y. Zero faces +Z.
    #[var]
    yaw: f64,
    #[var]
    pitch: f64,
    #[var]
    jump: bool,
    #[var]
    crouch: bool,
    /// The flags from `ThrongLevel.get_ability_flag` that are held.
    #[var]
    ability_flags: u8,
    /// Why the last failed call failed, or why the session has ended.
    #[var(no_set)]
    error_message: GString,
}

#[godot_api]
impl INode for ThrongClient {
    // Notifications are used instead of `ready` and `process`, which a script on the node would
    // replace.
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::READY => {
                self.base_mut().set_process_mode(ProcessMode::ALWAYS);
                self.base_mut().set_process_priority(-1);
                self.base_mut().set_process_internal(true);
            }
            NodeNotification::INTERNAL_PROCESS => self.run_frame(),
            _ => {}
        }
    }
}

#[godot_api]
impl ThrongClient {
    #[signal]
    fn joined();
    /// `reason` is a word such as "ticket_expired", "wrong_level" or "kicked", and `message` is for
    /// people.
    #[signal]
    fn disconnected(reason: StringName, message: GString);
    /// The server has moved the character. `reason` is a word such as "teleport" or "loss".
    #[signal]
    fn corrected(reason: StringName, distance: f64);
    /// The game has turned the character, with its spawn or a teleport. Turn the camera to `yaw`.
    #[signal]
    fn turned(yaw: f64);
    #[signal]
    fn jumped();
    #[signal]
    fn left_ledge();
    #[signal]
    fn landed();
    /// Another zone, or another host, has taken the character over.
    #[signal]
    fn handed_off();
    /// The session goes on over a new connection.
    #[signal]
    fn resumed();
    #[signal]
    fn appeared(character: i64);
    #[signal]
    fn disappeared(character: i64);
    #[signal]
    fn attributes_changed(character: i64);
    /// The game has set the character's animation, perhaps to the same number.
    #[signal]
    fn animation_changed(character: i64);
    /// A message from the game's backend. Each comes once, in the order sent.
    #[signal]
    fn message_received(payload: PackedByteArray);
    /// A door or a platform has changed, come near or been left behind.
    #[signal]
    fn object_changed(object: u32);
    #[signal]
    fn entered_world(world: u32);
    /// The character stands still until this level has been fetched, or given to `add_level`.
    #[signal]
    fn needs_level(world: u32, level_hash: i64);
    /// The character is in another level: the first that was fetched, a patch, or another world's.
    /// Draw `get_level`, and look up its abilities' flags again.
    #[signal]
    fn level_changed(level_hash: i64);

    /// Starts to connect with a ticket from the game's backend, and fetches the level. `joined` or
    /// `disconnected` says how that ends.
    #[func]
    fn join_with_ticket(&mut self, ticket: PackedByteArray) -> Error {
        self.start(|options| Session::join(ticket.as_slice(), options))
    }

    /// Like `join_with_ticket`, for a game that has a level. If the cluster has another, that is
    /// fetched.
    #[func]
    fn join(&mut self, level: Option<Gd<ThrongLevel>>, ticket: PackedByteArray) -> Error {
        let Some(world) = self.world_of(level) else {
            return Error::ERR_INVALID_PARAMETER;
        };
        self.start(|options| Session::connect(world, ticket.as_slice(), options))
    }

    /// The level that the character is in, or null until the first has been fetched.
    #[func]
    fn get_level(&self) -> Option<Gd<ThrongLevel>> {
        self.session.as_ref()?.level().cloned().map(ThrongLevel::of)
    }

    /// `level_hash`, `received_bytes` and `total_bytes` of the level or the patch that is being
    /// fetched. It is empty while none is.
    #[func]
    fn get_level_progress(&self) -> VarDictionary {
        let progress = self.session.as_ref().and_then(|it| it.level_progress());
        progress.map_or_else(VarDictionary::new, |progress| {
            vdict! {
                "level_hash" => progress.level_hash.cast_signed(),
                "received_bytes" => progress.received_bytes.cast_signed(),
                "total_bytes" => progress.total_bytes.cast_signed(),
            }
        })
    }

    /// Logs out. The character is saved where it is.
    #[func]
    fn leave(&mut self) {
        if let Some(session) = &mut self.session {
            session.disconnect();
        }
    }

    /// Adds a level that the character may be teleported to, so that it need not be fetched. Call it
    /// after joining.
    #[func]
    fn add_level(&mut self, level: Option<Gd<ThrongLevel>>) -> Error {
        let Some(world) = self.world_of(level) else {
            return Error::ERR_INVALID_PARAMETER;
        };
        let Some(session) = &mut self.session else {
            return self.fail(Error::ERR_UNCONFIGURED, "call join first");
        };
        session.add_level(world);
        Error::OK
    }

    /// Sends the game's backend up to 1,000 bytes, with the time that is being drawn. They arrive
    /// once and in order.
    #[func]
    fn act(&mut self, payload: PackedByteArray) -> Error {
        let result = match &mut self.session {
            Some(session) => session.act(payload.as_slice()),
            None => Err(ActionError::NotPlaying),
        };
        match result {
            Ok(_) => Error::OK,
            Err(error @ ActionError::NotPlaying) => self.fail(Error::ERR_UNCONFIGURED, error),
            Err(error @ ActionError::TooMany) => self.fail(Error::ERR_BUSY, error),
            Err(error) => self.fail(Error::ERR_INVALID_PARAMETER, error),
        }
    }

    /// The player's own character, or null until it has joined.
    #[func]
    fn get_own_pose(&self) -> Option<Gd<ThrongPose>> {
        self.session.as_ref()?.own_pose().map(ThrongPose::of)
    }

    /// Every other character and every rigid body in sight, the near ones first.
    #[func]
    fn get_proxy_poses(&self) -> Array<Gd<ThrongPose>> {
        self.session
            .iter()
            .flat_map(|session| session.proxy_poses())
            .map(ThrongPose::of)
            .collect()
    }

    /// The near characters and every rigid body: all that `get_instances(true)` leaves out.
    #[func]
    fn get_near_poses(&self) -> Array<Gd<ThrongPose>> {
        self.session
            .iter()
            .flat_map(|session| session.proxy_poses())
            .filter(|pose| !pose.is_far || pose.body.is_some())
            .map(ThrongPose::of)
            .collect()
    }

    /// The other characters in sight, or only those beyond the nearest 256, without rigid bodies.
    /// `characters` has their ids, and `buffer` is for a `MultiMesh` with 3D transforms and custom
    /// data. Its mesh should stand on its origin, be 1 m each way and face +Z. The custom data are
    /// the team, the animation, the seconds into that, and the profile.
    #[func]
    fn get_instances(&self, only_far: bool) -> VarDictionary {
        let all = self.session.iter().flat_map(|it| it.instances(Vec3::ZERO));
        let characters = all.filter(|instance| instance.shape == InstanceShape::Capsule);
        crate::instances::pack(characters.filter(|instance| instance.is_far || !only_far))
    }

    /// The flags of the abilities that the character may use now.
    #[func]
    fn get_granted_abilities(&self) -> u8 {
        self.session
            .as_ref()
            .map_or(0, |session| session.granted_abilities())
    }

    /// An attribute, such as "name", of another character. It is empty if the character has no such
    /// attribute, or is out of sight.
    #[func]
    fn get_attribute(&self, character: i64, name: GString) -> GString {
        let proxy = self
            .session
            .as_ref()
            .and_then(|session| session.proxy(character.cast_unsigned()));
        proxy
            .and_then(|proxy| proxy.attributes().get(&name.to_string()))
            .map(GString::from)
            .unwrap_or_default()
    }

    /// Where the level's platforms are now, by number. There are none before joining.
    #[func]
    fn get_platform_transforms(&self) -> Array<Transform3D> {
        let poses = self
            .session
            .iter()
            .flat_map(|session| session.platform_poses());
        poses
            .map(|pose| to_transform(pose.pivot, pose.yaw_rad))
            .collect()
    }

    /// The boxes that the game's backend has set around the player. Each has `id`, `transform`,
    /// `size`, `is_door`, `is_open` and `deck`. That is -1, or the number for
    /// `ThrongLevel.get_deck_triangles` of a model to draw in place of the box.
    #[func]
    fn get_objects(&self) -> Array<VarDictionary> {
        let objects = self.session.iter().flat_map(|session| session.objects());
        objects
            .map(|object| {
                vdict! {
                    "id" => object.id,
                    "transform" => to_transform(object.centre, object.yaw_rad),
                    "size" => to_godot(object.size),
                    "is_door" => object.is_door,
                    "is_open" => object.is_open,
                    "deck" => object.deck.map_or(-1, i64::from),
                }
            })
            .collect()
    }

    /// `round_trip_us`, `loss`, `sent_bytes`, `received_bytes`, `corrections`, `handoffs`,
    /// `resumes`, `is_resuming`.
    #[func]
    fn get_stats(&self) -> VarDictionary {
        let stats = self
            .session
            .as_ref()
            .map(Session::stats)
            .unwrap_or_default();
        vdict! {
            "round_trip_us" => stats.link.round_trip_us,
            "loss" => stats.link.loss,
            "sent_bytes" => stats.sent_bytes.cast_signed(),
            "received_bytes" => stats.received_bytes.cast_signed(),
            "corrections" => stats.corrections.cast_signed(),
            "handoffs" => stats.handoffs.cast_signed(),
            "resumes" => stats.resumes.cast_signed(),
            "is_resuming" => self.session.as_ref().is_some_and(|session| session.is_resuming()),
        }
    }
}

impl ThrongClient {
    fn start(&mut self, connect: impl FnOnce(&Options) -> Result<Session, ConnectError>) -> Error {
        if self.session.is_some() && !self.has_emitted_disconnected {
            return self.fail(
                Error::ERR_ALREADY_IN_USE,
                "a session is under way: call leave, and wait for disconnected",
            );
        }
        match connect(&self.options()) {
            Ok(session) => {
                self.session = Some(session);
                self.has_emitted_disconnected = false;
                Error::OK
            }
            Err(error @ ConnectError::Ticket(_)) => self.fail(Error::ERR_INVALID_DATA, error),
            Err(error) => self.fail(Error::ERR_CANT_CREATE, error),
        }
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.smoothing.mode = match self.smoothing {
            Smoothing::Exponential => SmoothingMode::Exponential,
            Smoothing::Linear => SmoothingMode::Linear,
            Smoothing::Buffered => SmoothingMode::Buffered,
            Smoothing::Off => SmoothingMode::Off,
        };
        options.level_cache = if self.cache_folder.is_empty() {
            LevelCache::Off
        } else {
            let folder = ProjectSettings::singleton().globalize_path(&self.cache_folder);
            LevelCache::Folder(folder.to_string().into())
        };
        options
    }

    fn run_frame(&mut self) {
        let input = Input::towards(from_godot(self.direction)).looking(self.yaw, self.pitch);
        let input = input
            .with(self.ability_flags, true)
            .with(Input::JUMP, self.jump)
            .with(Input::CROUCH, self.crouch);
        if let Some(session) = &mut self.session {
            session.set_max_visible(self.max_visible as usize);
            session.update(input);
        }
        while let Some(event) = self.session.as_mut().and_then(Session::poll_event) {
            self.emit_event(event);
        }
    }

    fn fail(&mut self, code: Error, cause: impl Display) -> Error {
        self.error_message = (&cause.to_string()).into();
        code
    }

    fn world_of(&mut self, level: Option<Gd<ThrongLevel>>) -> Option<Arc<World>> {
        let world = level.and_then(|level| level.bind().world.clone());
        if world.is_none() {
            self.error_message = "the level is null, or has not been loaded".into();
        }
        world
    }

    fn emit_event(&mut self, event: Event) {
        match event {
            Event::Joined => self.signals().joined().emit(),
            Event::Disconnected(reason) => {
                let message = GString::from(&reason.to_string());
                self.error_message = message.clone();
                self.has_emitted_disconnected = true;
                self.signals().disconnected().emit(reason.label(), &message);
            }
            Event::Corrected { reason, from, to } => self
                .signals()
                .corrected()
                .emit(reason.label(), from.distance(to)),
            Event::Turned { yaw_rad } => self.signals().turned().emit(yaw_rad),
            Event::AnimationChanged { character } => self
                .signals()
                .animation_changed()
                .emit(character.cast_signed()),
            Event::Jumped => self.signals().jumped().emit(),
            Event::LeftLedge => self.signals().left_ledge().emit(),
            Event::Landed => self.signals().landed().emit(),
            Event::HandedOff => self.signals().handed_off().emit(),
            Event::Resumed => self.signals().resumed().emit(),
            Event::Appeared { character } => {
                self.signals().appeared().emit(character.cast_signed())
            }
            Event::Disappeared { character } => {
                self.signals().disappeared().emit(character.cast_signed())
            }
            Event::AttributesChanged { character } => self
                .signals()
                .attributes_changed()
                .emit(character.cast_signed()),
            Event::Message(payload) => self
                .signals()
                .message_received()
                .emit(&PackedByteArray::from(payload)),
            Event::ObjectChanged { object } => self.signals().object_changed().emit(object),
            Event::EnteredWorld { world } => self.signals().entered_world().emit(world),
            Event::NeedsLevel { world, level_hash } => self
                .signals()
                .needs_level()
                .emit(world, level_hash.cast_signed()),
            Event::LevelChanged { level_hash } => self
                .signals()
                .level_changed()
                .emit(level_hash.cast_signed()),
            _ => {}
        }
    }
}
