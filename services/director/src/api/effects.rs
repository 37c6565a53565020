//! These functions check the API's effects, and convert them to the movement step's.

use super::checks::{self, digest, inside, number, vector, wrong};
use throng_authority::CharacterCommand;
use throng_movement::{Effect, Influence, InfluenceKind, Source, WORLD_EXTENT_M, World};
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::{self, JumpArc, Launch, Radial, RootMotion, root_motion};
use tonic::Status;

const MAX_SPEED_M_S: f64 = 500.0;
const MAX_FORCE_N: f64 = 1e9;

pub(super) fn command(effect: &v1::Effect, world: &World) -> Result<CharacterCommand, Status> {
    checks::at_most("key", effect.key.len(), 256, "bytes")?;
    // The highest keys are those of abilities.
    let key = digest(&[&effect.key]) as u32 >> 1;
    let lasting = |kind| {
        let duration_us = (number("duration_s", effect.duration_s, 0.001..=3600.0)? * 1e6) as u32;
        Ok::<_, Status>(Effect::Begin(Influence {
            key,
            duration_us,
            kind,
        }))
    };
    let kind = effect.kind.clone();
    let checked = match kind.ok_or_else(|| wrong("kind", "is missing"))? {
        Kind::SpeedScale(scale) => lasting(InfluenceKind::SpeedScale(number(
            "speed_scale",
            scale,
            0.0..=16.0,
        )?))?,
        Kind::Root(true) => lasting(InfluenceKind::SpeedScale(0.0))?,
        Kind::Root(false) | Kind::Cancel(true) => Effect::Cancel(key),
        Kind::Cancel(false) => return Err(wrong("cancel", "must be true if it is set")),
        Kind::Launch(Launch {
            velocity,
            keeps_horizontal,
            keeps_vertical,
        }) => Effect::Launch {
            velocity: vector("launch.velocity", velocity, MAX_SPEED_M_S)?,
            replaces_horizontal: !keeps_horizontal,
            replaces_vertical: !keeps_vertical,
        },
        Kind::Force(force) => lasting(InfluenceKind::Force(vector(
            "force",
            Some(force),
            MAX_FORCE_N,
        )?))?,
        Kind::Impulse(impulse) => Effect::Impulse(vector("impulse", Some(impulse), MAX_FORCE_N)?),
        Kind::Mode(_) if effect.duration_s != 0.0 => {
            let reason = "must be 0 for a mode, which holds until another is set";
            return Err(wrong("duration_s", reason));
        }
        Kind::Mode(name) => Effect::SetMode(checks::mode(world, &name)?),
        Kind::RootMotion(motion) => {
            lasting(influence(motion, world).map_err(inside("root_motion"))?)?
        }
    };
    Ok(CharacterCommand::Affect {
        effect: checked,
        lead_us: checks::lead_us(effect.lead_s)?,
    })
}

fn influence(
    RootMotion {
        is_additive,
        priority,
        source,
    }: RootMotion,
    world: &World,
) -> Result<InfluenceKind, Status> {
    use root_motion::Source::{Clip, MoveTo, Velocity};
    let source = match source.ok_or_else(|| wrong("source", "is missing"))? {
        Velocity(velocity) => Source::Constant(vector("velocity", Some(velocity), MAX_SPEED_M_S)?),
        MoveTo(target) => Source::MoveTo(checks::point("move_to", Some(target))?),
        root_motion::Source::Radial(Radial { sphere, speed_m_s }) => {
            let (centre, radius_m) = checks::sphere("radial.sphere", sphere)?;
            Source::Radial {
                centre,
                radius_m,
                speed_m_s: number(
                    "radial.speed_m_s",
                    speed_m_s,
                    -MAX_SPEED_M_S..=MAX_SPEED_M_S,
                )?,
            }
        }
        root_motion::Source::JumpArc(JumpArc { offset, height_m }) => Source::JumpArc {
            offset: checks::point("jump_arc.offset", offset)?,
            height_m: number(
                "jump_arc.height_m",
                height_m,
                -WORLD_EXTENT_M..=WORLD_EXTENT_M,
            )?,
        },
        Clip(name) => {
            let unknown = || {
                wrong(
                    "clip",
                    format!("must be one of {:?}", world.rules().clips.keys()),
                )
            };
            return world
                .rules()
                .clip_index(&throng_movement::normalize_name(&name))
                .map(InfluenceKind::Clip)
                .ok_or_else(unknown);
        }
    };
    let priority = number("priority", priority.into(), 0.0..=255.0)? as u8;
    Ok(if is_additive {
        InfluenceKind::Add(source)
    } else {
        InfluenceKind::Override { source, priority }
    })
}
