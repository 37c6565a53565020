//! Converts to and from the stored format of doors, platforms and triggers.

use throng_domain::registry::{EntryBody, RegistryEntry};
use throng_movement::{Block, Helm, Object, Phase, Route, Shape};
use throng_stored::{self as stored, Unreadable, double, narrow, phase, required, vector};

pub fn store_object(object: &Object) -> Vec<u8> {
    stored::encode(&stored::Object {
        phases: object.phases().iter().map(store_phase).collect(),
    })
}

pub fn load_object(bytes: &[u8]) -> Result<Object, Unreadable> {
    let object: stored::Object = stored::decode(bytes)?;
    let phases = object
        .phases
        .into_iter()
        .map(load_phase)
        .collect::<Result<_, _>>()?;
    required(Object::from_phases(phases))
}

/// The object that a registry entry holds. It has no shape if it has been deleted with its world,
/// or cannot be read.
pub fn object_in(entry: &RegistryEntry) -> Object {
    match &entry.body {
        Some(EntryBody::Object(object)) if !object.stored.is_empty() => load_object(&object.stored)
            .unwrap_or_else(|error| {
                tracing::error!(key = ?entry.key, %error, "cannot read an object");
                Object::default()
            }),
        _ => Object::default(),
    }
}

fn store_phase(
    Phase {
        from_us,
        turn,
        shape,
    }: &Phase,
) -> stored::Phase {
    stored::Phase {
        from_us: *from_us,
        turn: (*turn).into(),
        shape: shape.as_ref().map(store_shape),
    }
}

fn load_phase(
    stored::Phase {
        from_us,
        turn,
        shape,
    }: stored::Phase,
) -> Result<Phase, Unreadable> {
    Ok(Phase {
        from_us,
        turn: narrow(turn)?,
        shape: shape.map(load_shape).transpose()?,
    })
}

fn store_shape(shape: &Shape) -> phase::Shape {
    let Block {
        centre,
        size,
        yaw_rad,
    } = shape.block();
    let block = stored::Block {
        centre: Some(vector(centre)),
        size: Some(vector(size)),
        yaw_rad: double(yaw_rad),
    };
    match *shape {
        Shape::Door { is_open, .. } => phase::Shape::Door(stored::Door {
            block: Some(block),
            is_open,
        }),
        Shape::Platform {
            route:
                Route {
                    ref waypoints,
                    speed_m_s,
                    pause_s,
                    is_loop,
                    turn_deg_s,
                    is_one_way,
                    ref course,
                },
            ref deck,
            ..
        } => phase::Shape::Platform(stored::Platform {
            block: Some(block),
            waypoints: waypoints.iter().copied().map(vector).collect(),
            speed_m_s: double(speed_m_s),
            pause_s: double(pause_s),
            is_loop,
            turn_deg_s: double(turn_deg_s),
            is_one_way,
            deck: deck.clone().unwrap_or_default(),
            course: course.iter().map(store_helm).collect(),
        }),
        Shape::Trigger(_) => phase::Shape::Trigger(block),
        _ => unreachable!("{shape:?} has no stored form"),
    }
}

fn load_shape(shape: phase::Shape) -> Result<Shape, Unreadable> {
    Ok(match shape {
        phase::Shape::Door(door) => Shape::Door {
            block: load_block(required(door.block)?)?,
            is_open: door.is_open,
        },
        phase::Shape::Platform(platform) => {
            let route = Route {
                waypoints: platform
                    .waypoints
                    .iter()
                    .map(|point| point.load())
                    .collect(),
                speed_m_s: platform.speed_m_s(),
                pause_s: platform.pause_s(),
                is_loop: platform.is_loop,
                turn_deg_s: platform.turn_deg_s(),
                is_one_way: platform.is_one_way,
                course: Result::from_iter(platform.course.iter().map(load_helm))?,
            };
            Shape::Platform {
                block: load_block(required(platform.block)?)?,
                route,
                deck: Some(platform.deck).filter(|name| !name.is_empty()),
            }
        }
        phase::Shape::Trigger(block) => Shape::Trigger(load_block(block)?),
    })
}

fn store_helm(helm: &Helm) -> stored::Helm {
    stored::Helm {
        after_us: helm.after_us,
        speed_cm_s: helm.speed_cm_s.into(),
        turn_centideg_s: helm.turn_centideg_s.into(),
    }
}

fn load_helm(helm: &stored::Helm) -> Result<Helm, Unreadable> {
    Ok(Helm {
        after_us: helm.after_us,
        speed_cm_s: narrow(helm.speed_cm_s)?,
        turn_centideg_s: narrow(helm.turn_centideg_s)?,
    })
}

fn load_block(block: stored::Block) -> Result<Block, Unreadable> {
    Ok(Block {
        centre: required(block.centre)?.load(),
        size: required(block.size)?.load(),
        yaw_rad: block.yaw_rad(),
    })
}
