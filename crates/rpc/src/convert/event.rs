//! Converts game events to and from the public API's.

use super::fields::Malformed;
use crate::generated::v1;
use throng_domain::{Action, CharacterId, Event, EventKind, ObjectId, WorldId, WorldTime};

impl From<Event> for v1::Event {
    fn from(event: Event) -> Self {
        let mut message = Self {
            character_id: event.character.0,
            world: event.world.0,
            time_us: event.time.as_micros(),
            position: event.position.map(Into::into),
            is_npc: event.is_npc,
            ..Self::default()
        };
        let kind = match event.kind {
            EventKind::Joined => v1::EventKind::Joined,
            EventKind::Left { reason } => {
                message.reason = reason;
                v1::EventKind::Left
            }
            EventKind::EnteredTrigger(trigger) => {
                message.object_id = trigger.0;
                v1::EventKind::EnteredTrigger
            }
            EventKind::ExitedTrigger(trigger) => {
                message.object_id = trigger.0;
                v1::EventKind::ExitedTrigger
            }
            EventKind::Arrived { target } => {
                message.target_id = target.unwrap_or_default().0;
                v1::EventKind::Arrived
            }
            EventKind::Landed { speed_m_s } => {
                message.speed_m_s = speed_m_s;
                v1::EventKind::Landed
            }
            EventKind::Suspected { reason } => {
                message.reason = reason;
                v1::EventKind::Suspected
            }
            EventKind::Action(action) => {
                message.action = Some(action.into());
                v1::EventKind::Action
            }
            EventKind::Respawned => v1::EventKind::Respawned,
            EventKind::Blocked { reason, target } => {
                message.reason = reason;
                message.target_id = target.unwrap_or_default().0;
                v1::EventKind::Blocked
            }
            EventKind::Leashed { reason, target } => {
                message.reason = reason;
                message.target_id = target.0;
                v1::EventKind::Leashed
            }
            EventKind::Noticed { target } => {
                message.target_id = target.0;
                v1::EventKind::Noticed
            }
            EventKind::Hit {
                target,
                object,
                normal,
                speed_m_s,
            } => {
                message.target_id = target.unwrap_or_default().0;
                message.object_id = object.unwrap_or_default().0;
                message.normal = Some(normal.into());
                message.speed_m_s = speed_m_s;
                v1::EventKind::Hit
            }
            EventKind::Expired { reason } => {
                message.reason = reason;
                v1::EventKind::Expired
            }
            EventKind::Unseated { carrier } => {
                message.target_id = carrier.0;
                v1::EventKind::Unseated
            }
        };
        message.set_kind(kind);
        message
    }
}

impl TryFrom<v1::Event> for Event {
    type Error = Malformed;

    fn try_from(message: v1::Event) -> Result<Self, Malformed> {
        let trigger = message.object_id;
        let target = CharacterId(message.target_id);
        let kind = match message.kind() {
            v1::EventKind::Unspecified => return Err(Malformed("event kind")),
            v1::EventKind::Joined => EventKind::Joined,
            v1::EventKind::Respawned => EventKind::Respawned,
            v1::EventKind::Left => EventKind::Left {
                reason: message.reason,
            },
            v1::EventKind::EnteredTrigger => EventKind::EnteredTrigger(ObjectId(trigger)),
            v1::EventKind::ExitedTrigger => EventKind::ExitedTrigger(ObjectId(trigger)),
            v1::EventKind::Arrived => EventKind::Arrived {
                target: (target.0 != 0).then_some(target),
            },
            v1::EventKind::Blocked => EventKind::Blocked {
                reason: message.reason,
                target: (target.0 != 0).then_some(target),
            },
            v1::EventKind::Leashed => EventKind::Leashed {
                reason: message.reason,
                target,
            },
            v1::EventKind::Noticed => EventKind::Noticed { target },
            v1::EventKind::Hit => EventKind::Hit {
                target: (target.0 != 0).then_some(target),
                object: (message.object_id != 0).then_some(ObjectId(message.object_id)),
                normal: message.normal.unwrap_or_default().to_array(),
                speed_m_s: message.speed_m_s,
            },
            v1::EventKind::Expired => EventKind::Expired {
                reason: message.reason,
            },
            v1::EventKind::Unseated => EventKind::Unseated { carrier: target },
            v1::EventKind::Landed => EventKind::Landed {
                speed_m_s: message.speed_m_s,
            },
            v1::EventKind::Suspected => EventKind::Suspected {
                reason: message.reason,
            },
            v1::EventKind::Action => {
                EventKind::Action(message.action.ok_or(Malformed("action"))?.into())
            }
        };
        Ok(Self {
            kind,
            character: CharacterId(message.character_id),
            world: WorldId(message.world),
            time: WorldTime::from_micros(message.time_us),
            position: message.position.map(v1::Vector3::to_array),
            is_npc: message.is_npc,
        })
    }
}

impl From<Action> for v1::Action {
    fn from(action: Action) -> Self {
        Self {
            payload: action.payload,
            number: action.number,
            move_number: action.move_number,
            view_time_us: action.view_time.as_micros(),
            platform_time_us: action.platform_time.as_micros(),
        }
    }
}

impl From<v1::Action> for Action {
    fn from(message: v1::Action) -> Self {
        Self {
            payload: message.payload,
            number: message.number,
            move_number: message.move_number,
            view_time: WorldTime::from_micros(message.view_time_us),
            platform_time: WorldTime::from_micros(message.platform_time_us),
        }
    }
}
