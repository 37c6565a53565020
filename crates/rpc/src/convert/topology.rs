//! Converts members and assignments.

use super::fields::{list, or_default};
use crate::generated::cluster::v1 as wire;
use throng_domain::{
    Assignment, Duration, GatewayId, HostId, Member, NodeId, Role, Usage, WorldTime, ZoneLoad,
    micros,
};
use throng_netcode::WebAccess;

impl From<Member> for wire::Member {
    fn from(member: Member) -> Self {
        Self {
            id: member.id.0,
            role: wire::Role::from(member.role).into(),
            address: member.address,
            protocol: member.protocol,
            usage: member.usage.map(Into::into),
            revision: member.revision,
            zones: list(member.zones),
            threads: member.threads,
            is_closing: member.is_closing,
            ticks_by_time: member.ticks_by_time,
            players: member.players,
            max_players: member.max_players,
            private_address: member.private_address,
            more_addresses: member.more_addresses,
            shards: member.shards.iter().map(|id| id.0).collect(),
            web_access: unless_empty(member.web_access),
            private_web_access: unless_empty(member.private_web_access),
        }
    }
}

impl From<wire::Member> for Member {
    fn from(message: wire::Member) -> Self {
        Self {
            id: NodeId(message.id),
            role: message.role().into(),
            address: message.address,
            protocol: message.protocol,
            usage: message.usage.map(Into::into),
            revision: message.revision,
            zones: list(message.zones),
            threads: message.threads,
            is_closing: message.is_closing,
            ticks_by_time: message.ticks_by_time,
            players: message.players,
            max_players: message.max_players,
            private_address: message.private_address,
            more_addresses: message.more_addresses,
            shards: message.shards.into_iter().map(GatewayId).collect(),
            web_access: or_default(message.web_access),
            private_web_access: or_default(message.private_web_access),
        }
    }
}

fn unless_empty(access: WebAccess) -> Option<wire::WebAccess> {
    (!access.is_empty()).then(|| wire::WebAccess {
        webtransport_url: access.webtransport_url,
        websocket_url: access.websocket_url,
        certificate_hashes: list(
            access
                .certificate_hashes
                .into_iter()
                .map(Vec::from)
                .collect(),
        ),
    })
}

impl From<wire::WebAccess> for WebAccess {
    fn from(message: wire::WebAccess) -> Self {
        let hashes = message.certificate_hashes.iter();
        Self {
            webtransport_url: message.webtransport_url,
            websocket_url: message.websocket_url,
            certificate_hashes: hashes.filter_map(|it| it[..].try_into().ok()).collect(),
        }
    }
}

impl From<Role> for wire::Role {
    fn from(role: Role) -> Self {
        match role {
            Role::Unknown => Self::Unspecified,
            Role::Director => Self::Director,
            Role::ZoneHost => Self::ZoneHost,
            Role::Gateway => Self::Gateway,
        }
    }
}

impl From<wire::Role> for Role {
    fn from(role: wire::Role) -> Self {
        match role {
            wire::Role::Unspecified => Self::Unknown,
            wire::Role::Director => Self::Director,
            wire::Role::ZoneHost => Self::ZoneHost,
            wire::Role::Gateway => Self::Gateway,
        }
    }
}

impl From<Usage> for wire::Usage {
    fn from(usage: Usage) -> Self {
        Self {
            process: usage.process,
            cpu_us: micros(usage.cpu_time),
            cores: usage.cores,
            resident_bytes: usage.resident_bytes,
            read_at_us: usage.read_at.as_micros(),
        }
    }
}

impl From<wire::Usage> for Usage {
    fn from(message: wire::Usage) -> Self {
        Self {
            process: message.process,
            cpu_time: Duration::from_micros(message.cpu_us),
            cores: message.cores,
            resident_bytes: message.resident_bytes,
            read_at: WorldTime::from_micros(message.read_at_us),
        }
    }
}

impl From<ZoneLoad> for wire::ZoneLoad {
    fn from(load: ZoneLoad) -> Self {
        Self {
            zone: Some(load.zone.into()),
            characters: load.characters,
            busy_us_per_s: load.busy_us_per_s,
        }
    }
}

impl From<wire::ZoneLoad> for ZoneLoad {
    fn from(message: wire::ZoneLoad) -> Self {
        Self {
            zone: or_default(message.zone),
            characters: message.characters,
            busy_us_per_s: message.busy_us_per_s,
        }
    }
}

impl From<Assignment> for wire::Assignment {
    fn from(assignment: Assignment) -> Self {
        Self {
            zone: Some(assignment.zone.into()),
            host: assignment.host.0,
            resting_rounds: assignment.resting_rounds,
        }
    }
}

impl From<wire::Assignment> for Assignment {
    fn from(message: wire::Assignment) -> Self {
        Self {
            zone: or_default(message.zone),
            host: HostId(message.host),
            resting_rounds: message.resting_rounds,
        }
    }
}
