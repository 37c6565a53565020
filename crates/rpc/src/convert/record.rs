//! Converts records, and the ids and reports in them.

use super::fields::{Malformed, list, or_default, valid_list};
use crate::generated::cluster::v1 as wire;
use throng_domain::{
    CharacterId, CommandAck, CommandId, Epoch, GatewayId, LoginId, Record, Report, WorldId,
    WorldTime, ZoneId,
};

impl From<Epoch> for wire::Epoch {
    fn from(epoch: Epoch) -> Self {
        Self {
            login: epoch.login.0,
            resume: epoch.resume,
            gateway: epoch.gateway.0,
            hop: epoch.hop,
        }
    }
}

impl From<wire::Epoch> for Epoch {
    fn from(message: wire::Epoch) -> Self {
        Self {
            login: LoginId(message.login),
            resume: message.resume,
            gateway: GatewayId(message.gateway),
            hop: message.hop,
        }
    }
}

impl From<ZoneId> for wire::ZoneId {
    fn from(zone: ZoneId) -> Self {
        Self {
            world: zone.world.0,
            x: zone.x,
            z: zone.z,
            actor: zone.actor,
        }
    }
}

impl From<wire::ZoneId> for ZoneId {
    fn from(message: wire::ZoneId) -> Self {
        Self {
            world: WorldId(message.world),
            x: message.x,
            z: message.z,
            actor: message.actor,
        }
    }
}

impl From<Record> for wire::Record {
    fn from(record: Record) -> Self {
        Self {
            character: record.character.0,
            epoch: Some(record.epoch.into()),
            zone: Some(record.zone.into()),
            sequence: record.sequence,
            state: record.state,
            has_ended: record.has_ended,
            is_body: record.is_body,
            is_asleep: record.is_asleep,
            pose_time_us: record.pose_time.as_micros(),
            report_count: record.report_count,
            reports: list(record.reports),
        }
    }
}

impl From<wire::Record> for Record {
    fn from(message: wire::Record) -> Self {
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
            zone: or_default(message.zone),
            sequence: message.sequence,
            state: message.state,
            has_ended: message.has_ended,
            is_body: message.is_body,
            is_asleep: message.is_asleep,
            pose_time: WorldTime::from_micros(message.pose_time_us),
            report_count: message.report_count,
            reports: valid_list(message.reports),
        }
    }
}

impl From<Report> for wire::Report {
    fn from(report: Report) -> Self {
        use wire::report::Content;
        let content = match report {
            Report::Event(event) => Content::Event(event.into()),
            Report::CommandAck(ack) => Content::CommandAck(ack.into()),
            Report::Departure(record) => Content::Departure(record.into()),
        };
        Self {
            content: Some(content),
        }
    }
}

impl TryFrom<wire::Report> for Report {
    type Error = Malformed;

    fn try_from(message: wire::Report) -> Result<Self, Malformed> {
        use wire::report::Content;
        Ok(match message.content.ok_or(Malformed("report"))? {
            Content::Event(event) => Self::Event(event.try_into()?),
            Content::CommandAck(ack) => Self::CommandAck(ack.into()),
            Content::Departure(record) => Self::Departure(record.into()),
        })
    }
}

impl From<CommandAck> for wire::CommandAck {
    fn from(ack: CommandAck) -> Self {
        Self {
            character: ack.character.0,
            command: ack.command.0,
            refusal: ack.refusal.unwrap_or_default(),
        }
    }
}

impl From<wire::CommandAck> for CommandAck {
    fn from(message: wire::CommandAck) -> Self {
        Self {
            character: CharacterId(message.character),
            command: CommandId(message.command),
            refusal: Some(message.refusal).filter(|refusal| !refusal.is_empty()),
        }
    }
}
