//! Exports the `throng_client_*` functions, which run one session.

use crate::body::ThrongBody;
use crate::event::{ThrongEvent, ThrongEventKind};
use crate::instance::ThrongInstance;
use crate::level::ThrongLevel;
use crate::pointers::{free, non_null, read_bytes, read_text, write_list, write_output};
use crate::status::{Failure, ThrongStatus, guard};
use crate::transport::Transport;
use crate::values::{
    ThrongAnimationState, ThrongBytes, ThrongInput, ThrongLevelProgress, ThrongObject,
    ThrongPlatform, ThrongPose, ThrongStats, ThrongVec3,
};
use std::ffi::c_char;
use std::mem::MaybeUninit;
use throng_client::{
    Client, DrawnPose, Event, LevelCache, Options, Session, Shape, SmoothingMode, Stats, Vec3,
};

/// Others are extrapolated, and each error fades. It suits most games.
pub const THRONG_SMOOTHING_EXPONENTIAL: u32 = 0;
/// Others are extrapolated, and each error shrinks at a constant rate.
pub const THRONG_SMOOTHING_LINEAR: u32 = 1;
/// Others are drawn in the past, between two snapshots. It about doubles the download.
pub const THRONG_SMOOTHING_BUFFERED: u32 = 2;
/// Each snapshot is shown as a jump.
pub const THRONG_SMOOTHING_OFF: u32 = 3;

/// One login. It has its own UDP socket, unless it is from `throng_client_join_socketless`.
pub struct ThrongClient {
    pub(crate) session: Transport,
    // These hold the bytes that the last output of each kind points to.
    pub(crate) datagram_bytes: Vec<u8>,
    pub(crate) web_access_bytes: [Vec<u8>; 3],
    event_bytes: Vec<u8>,
    attribute_bytes: Vec<u8>,
    /// From the last Turned event. `ThrongEvent` has no field for it.
    given_yaw_rad: f64,
}

impl ThrongClient {
    pub(crate) fn of(session: Transport) -> Box<Self> {
        Box::new(Self {
            session,
            datagram_bytes: Vec::new(),
            web_access_bytes: Default::default(),
            event_bytes: Vec::new(),
            attribute_bytes: Vec::new(),
            given_yaw_rad: 0.0,
        })
    }

    fn pose_of(&self, character: u64) -> Result<DrawnPose, Failure> {
        self.session.pose_of(character).ok_or_else(|| {
            ThrongStatus::NotFound.because(format_args!("character {character} is out of sight"))
        })
    }
}

fn not_joined() -> Failure {
    ThrongStatus::NotPlaying.because("the character has not joined")
}

fn options_with(smoothing: u32) -> Result<Options, Failure> {
    let mut options = Options::default();
    options.smoothing.mode = match smoothing {
        THRONG_SMOOTHING_EXPONENTIAL => SmoothingMode::Exponential,
        THRONG_SMOOTHING_LINEAR => SmoothingMode::Linear,
        THRONG_SMOOTHING_BUFFERED => SmoothingMode::Buffered,
        THRONG_SMOOTHING_OFF => SmoothingMode::Off,
        _ => {
            let cause = "smoothing is no THRONG_SMOOTHING_ value";
            return Err(ThrongStatus::InvalidArgument.because(cause));
        }
    };
    Ok(options)
}

/// `cache_folder` must be null, or point to a string.
pub(crate) unsafe fn options_with_cache(
    smoothing: u32,
    cache_folder: *const c_char,
) -> Result<Options, Failure> {
    let mut options = options_with(smoothing)?;
    if !cache_folder.is_null() {
        options.level_cache = match unsafe { read_text("cache_folder", cache_folder) }? {
            "" => LevelCache::Off,
            folder => LevelCache::Folder(folder.into()),
        };
    }
    Ok(options)
}

/// Starts to connect with a ticket from the game's backend, and fetches the level. A Joined or a
/// Disconnected event says how that ends. Levels are kept in `cache_folder`: null is `throng/levels`
/// in the user's cache folder, and an empty string keeps none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_join(
    ticket: *const u8,
    length: usize,
    smoothing: u32,
    cache_folder: *const c_char,
    client: Option<&mut MaybeUninit<Box<ThrongClient>>>,
) -> ThrongStatus {
    write_output("client", client, || {
        let options = unsafe { options_with_cache(smoothing, cache_folder) }?;
        let ticket = unsafe { read_bytes("ticket", ticket, length) }?;
        let session = Session::join(ticket, &options)?;
        Ok(ThrongClient::of(Transport::Udp(session)))
    })
}

/// Like `throng_client_join`, for a game that has a level. If the cluster has another, that is
/// fetched, and kept in the user's cache folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_connect(
    level: Option<&ThrongLevel>,
    ticket: *const u8,
    length: usize,
    smoothing: u32,
    client: Option<&mut MaybeUninit<Box<ThrongClient>>>,
) -> ThrongStatus {
    write_output("client", client, || {
        let options = options_with(smoothing)?;
        let level = non_null("level", level)?.world.clone();
        let ticket = unsafe { read_bytes("ticket", ticket, length) }?;
        let session = Session::connect(level, ticket, &options)?;
        Ok(ThrongClient::of(Transport::Udp(session)))
    })
}

/// Logs out if the session is still running, and frees the client. The character is saved where it
/// is. A socketless client can log out only through `throng_client_disconnect`.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_free(client: Option<Box<ThrongClient>>) {
    free(client);
}

/// Logs out, and keeps the handle.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_disconnect(client: Option<&mut ThrongClient>) -> ThrongStatus {
    guard(|| {
        non_null("client", client)?.session.disconnect();
        Ok(())
    })
}

/// Call it once a frame. It reads what has arrived, moves the character by `input`, sends, and
/// advances the others. Once the session has ended, it fails with the reason.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_update(
    client: Option<&mut ThrongClient>,
    input: Option<&ThrongInput>,
) -> ThrongStatus {
    guard(|| {
        let session = &mut non_null("client", client)?.session;
        session.udp()?.update(non_null("input", input)?.checked()?);
        session.require_running()
    })
}

/// Takes the next event. After each update, call it until the kind is `THRONG_EVENT_KIND_NONE`.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_poll_event(
    client: Option<&mut ThrongClient>,
    event: Option<&mut MaybeUninit<ThrongEvent>>,
) -> ThrongStatus {
    write_output("event", event, || {
        let ThrongClient {
            session,
            event_bytes,
            given_yaw_rad,
            ..
        } = non_null("client", client)?;
        let next = std::iter::from_fn(|| session.poll_event())
            .inspect(|event| {
                if let Event::Turned { yaw_rad } = event {
                    *given_yaw_rad = *yaw_rad;
                }
            })
            .find_map(|event| ThrongEvent::of(event, event_bytes));
        Ok(next.unwrap_or(ThrongEvent::new(ThrongEventKind::None, 0)))
    })
}

/// The player's own character, as predicted. It eases out of corrections, and stays when the
/// session ends.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_own_pose(
    client: Option<&ThrongClient>,
    pose: Option<&mut MaybeUninit<ThrongPose>>,
) -> ThrongStatus {
    write_output("pose", pose, || {
        let own = non_null("client", client)?.session.own_pose();
        own.map(Into::into).ok_or_else(not_joined)
    })
}

/// For debugging: where the player's feet were after the last move that the server has answered.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_confirmed_feet(
    client: Option<&ThrongClient>,
    feet: Option<&mut MaybeUninit<ThrongVec3>>,
) -> ThrongStatus {
    write_output("feet", feet, || {
        let feet = non_null("client", client)?.session.confirmed_feet();
        feet.map(Into::into).ok_or_else(not_joined)
    })
}

/// Lists every other character and every rigid body in sight, the near ones first. There are at
/// most as many as the cluster's `--max-visible`, except just after a handoff. `throng_client_body`
/// tells which are bodies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_proxies(
    client: Option<&ThrongClient>,
    poses: *mut ThrongPose,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || unsafe {
        write_list(
            "poses",
            poses,
            capacity,
            non_null("client", client)?.session.proxy_poses(),
        )
    })
}

/// Lists the same as `throng_client_proxies`, with all that instanced drawing needs. Positions are
/// relative to `origin`, such as the camera, so that they stay exact as floats. Null is the world's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_instances(
    client: Option<&ThrongClient>,
    origin: Option<&ThrongVec3>,
    instances: *mut ThrongInstance,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || {
        let origin = origin.map_or(Vec3::ZERO, |&origin| origin.into());
        if !origin.is_finite() {
            let cause = "origin has a number that is not finite";
            return Err(ThrongStatus::InvalidArgument.because(cause));
        }
        let all = non_null("client", client)?.session.instances(origin);
        unsafe { write_list("instances", instances, capacity, all) }
    })
}

/// Asks to see no more than this many characters, the nearest first. Less than 16 counts as 16, and
/// the cluster's own limit holds in any case.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_set_max_visible(
    client: Option<&mut ThrongClient>,
    characters: u32,
) -> ThrongStatus {
    guard(|| {
        let session = &mut non_null("client", client)?.session;
        session.set_max_visible(characters as usize);
        Ok(())
    })
}

/// Where a character looks and what it plays. It may be the player's own. The status is NotFound if
/// it is out of sight.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_animation_state(
    client: Option<&ThrongClient>,
    character: u64,
    state: Option<&mut MaybeUninit<ThrongAnimationState>>,
) -> ThrongStatus {
    write_output("state", state, || {
        Ok(non_null("client", client)?.pose_of(character)?.into())
    })
}

/// How to draw a proxy that is a rigid body. The status is NotFound if it is a character, or is out
/// of sight.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_body(
    client: Option<&ThrongClient>,
    character: u64,
    body: Option<&mut MaybeUninit<ThrongBody>>,
) -> ThrongStatus {
    write_output("body", body, || {
        let pose = non_null("client", client)?.pose_of(character)?;
        pose.body.map(Into::into).ok_or_else(|| {
            ThrongStatus::NotFound.because(format_args!("character {character} is not a body"))
        })
    })
}

/// Whom a character is a passenger of, or 0. It may be the player's own. The status is NotFound if
/// it is out of sight.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_carrier(
    client: Option<&ThrongClient>,
    character: u64,
    carrier: Option<&mut MaybeUninit<u64>>,
) -> ThrongStatus {
    write_output("carrier", carrier, || {
        let pose = non_null("client", client)?.pose_of(character)?;
        Ok(pose.carrier.unwrap_or(0))
    })
}

/// The way that the last Turned event turned the character. Zero before the first.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_given_yaw(
    client: Option<&ThrongClient>,
    yaw_rad: Option<&mut MaybeUninit<f64>>,
) -> ThrongStatus {
    write_output("yaw_rad", yaw_rad, || {
        Ok(non_null("client", client)?.given_yaw_rad)
    })
}

/// The flags of the abilities that the character may use now. There are none before joining.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_granted_abilities(
    client: Option<&ThrongClient>,
    flags: Option<&mut MaybeUninit<u8>>,
) -> ThrongStatus {
    write_output("flags", flags, || {
        Ok(non_null("client", client)?.session.granted_abilities())
    })
}

/// An attribute, such as "name", of another character. It is empty if the character has no such
/// attribute, or is out of sight. The text lasts until the next call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_attribute(
    client: Option<&mut ThrongClient>,
    character: u64,
    name: *const c_char,
    value: Option<&mut MaybeUninit<ThrongBytes>>,
) -> ThrongStatus {
    write_output("value", value, || {
        let client = non_null("client", client)?;
        let name = unsafe { read_text("name", name) }?;
        let found = client
            .session
            .proxy(character)
            .and_then(|proxy| proxy.attributes().get(name));
        Ok(ThrongBytes::copied_into(
            &mut client.attribute_bytes,
            found.map_or(&[], String::as_bytes),
        ))
    })
}

/// Lists where the level's platforms are now, by number. There are none before joining.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_platforms(
    client: Option<&ThrongClient>,
    platforms: *mut ThrongPlatform,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || unsafe {
        write_list(
            "platforms",
            platforms,
            capacity,
            non_null("client", client)?.session.platform_poses(),
        )
    })
}

/// Lists the doors and platforms that the game's backend has set around the player, by id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_objects(
    client: Option<&ThrongClient>,
    objects: *mut ThrongObject,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> ThrongStatus {
    write_output("count", count, || unsafe {
        write_list(
            "objects",
            objects,
            capacity,
            non_null("client", client)?.session.objects(),
        )
    })
}

/// The deck to draw in place of an object's box, by its number in the level that the character is
/// in. The status is NotFound if the object has none, or is not among `throng_client_objects`.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_object_deck(
    client: Option<&ThrongClient>,
    object: u32,
    deck: Option<&mut MaybeUninit<u16>>,
) -> ThrongStatus {
    write_output("deck", deck, || {
        let session = &non_null("client", client)?.session;
        deck_of(session, object).ok_or_else(|| {
            ThrongStatus::NotFound.because(format_args!("object {object} has no deck"))
        })
    })
}

/// A game asks this of every object in a frame, so it does not search `Client::objects`.
fn deck_of(session: &Client, object: u32) -> Option<u16> {
    let world = session.world();
    let shape = world.object(object)?.shape_at(session.world_time_us()?)?;
    let Shape::Platform { deck, .. } = shape else {
        return None;
    };
    let name = deck.as_deref()?;
    let index = world.deck_names().position(|other| other == name)?;
    index.try_into().ok()
}

/// Sends the game's backend up to 1,000 bytes, with the time that is being drawn. They arrive once
/// and in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_client_act(
    client: Option<&mut ThrongClient>,
    payload: *const u8,
    length: usize,
) -> ThrongStatus {
    guard(|| {
        non_null("client", client)?
            .session
            .act(unsafe { read_bytes("payload", payload, length) }?)?;
        Ok(())
    })
}

/// Adds a level that the character may be teleported to, so that it need not be fetched.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_add_level(
    client: Option<&mut ThrongClient>,
    level: Option<&ThrongLevel>,
) -> ThrongStatus {
    guard(|| {
        non_null("client", client)?
            .session
            .add_level(non_null("level", level)?.world.clone());
        Ok(())
    })
}

/// A new handle to the level that the character is in, for drawing. Get it on each LevelChanged
/// event, and free it. The status is NotFound until the first level has been fetched.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_level(
    client: Option<&ThrongClient>,
    level: Option<&mut MaybeUninit<Box<ThrongLevel>>>,
) -> ThrongStatus {
    write_output("level", level, || {
        let world = non_null("client", client)?.session.level().cloned();
        let missing = || ThrongStatus::NotFound.because("no level has been fetched yet");
        world.map(ThrongLevel::of).ok_or_else(missing)
    })
}

/// How far the client has got with the level or the patch that it is fetching. The status is
/// NotFound while it fetches none.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_level_progress(
    client: Option<&ThrongClient>,
    progress: Option<&mut MaybeUninit<ThrongLevelProgress>>,
) -> ThrongStatus {
    write_output("progress", progress, || {
        let progress = non_null("client", client)?.session.level_progress();
        let missing = || ThrongStatus::NotFound.because("no level is being fetched");
        progress.map(Into::into).ok_or_else(missing)
    })
}

/// The `throng_level_hash` of the level that the character is in, or 0 before the first.
#[unsafe(no_mangle)]
pub extern "C" fn throng_client_level_hash(
    client: Option<&ThrongClient>,
    hash: Option<&mut MaybeUninit<u64>>,
) -> ThrongStatus {
    write_output("hash", hash, || {
        Ok(non_null("client", client)?.session.world().hash())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn throng_client_stats(
    client: Option<&ThrongClient>,
    stats: Option<&mut MaybeUninit<ThrongStats>>,
) -> ThrongStatus {
    write_output("stats", stats, || {
        let session = &non_null("client", client)?.session;
        let Stats {
            link,
            sent_bytes,
            received_bytes,
            corrections,
            handoffs,
            resumes,
            ..
        } = session.stats();

        Ok(ThrongStats {
            sent_bytes,
            received_bytes,
            corrections,
            handoffs,
            resumes,
            round_trip_us: link.round_trip_us,
            loss: link.loss,
            is_resuming: session.is_resuming(),
        })
    })
}
