//! Converts the batches between a gateway and a director.

use super::fields::{Malformed, list, micros_or_zero, optional_time, or_default, valid_list};
use crate::batch::{Batch, Splitter};
use crate::generated::cluster::v1 as wire;
use throng_domain::messages::{
    Command, CommandContent, DirectorToGateway, GatewayToDirector, Location, NumberedEvent,
    PushProgress, SessionUpdate,
};
use throng_domain::{
    CharacterId, CommandId, GatewayId, HostId, LevelId, LoginId, WorldId, WorldTime,
};
use wire::command::Content;

impl Batch for GatewayToDirector {
    type Message = wire::StreamSessionsRequest;

    fn into_messages(self) -> Vec<Self::Message> {
        let mut messages = Splitter::new(Self::Message {
            registry_synced_at_us: self.registry_synced_at.as_micros(),
            ..Default::default()
        });
        messages.last().authorities = self.authorities.map(|hosts| wire::Authorities {
            hosts: hosts.iter().map(|host| host.0).collect(),
        });
        messages.extend(self.sessions, |message| &mut message.sessions);
        messages.extend(self.acks, |message| &mut message.acks);
        messages.extend(self.events, |message| &mut message.events);
        messages.extend(self.entries, |message| &mut message.entries);
        messages.last().push_progress = self.push_progress.map(|levels| wire::PushProgressList {
            levels: list(levels),
        });
        messages.last().has_listed_all = self.has_listed_all;
        messages.finish()
    }

    fn from_message(message: Self::Message) -> Self {
        Self {
            authorities: message
                .authorities
                .map(|named| named.hosts.into_iter().map(HostId).collect()),
            sessions: list(message.sessions),
            acks: list(message.acks),
            events: valid_list(message.events),
            entries: valid_list(message.entries),
            registry_synced_at: WorldTime::from_micros(message.registry_synced_at_us),
            has_listed_all: message.has_listed_all,
            push_progress: message.push_progress.map(|progress| list(progress.levels)),
        }
    }
}

impl Batch for DirectorToGateway {
    type Message = wire::StreamSessionsResponse;

    fn into_messages(self) -> Vec<Self::Message> {
        let mut messages = Splitter::new(Self::Message {
            acknowledged_events: self.acknowledged_events,
            view_radius_m: self.view_radius_m,
            max_visible: self.max_visible.into(),
            ..Default::default()
        });
        messages.extend(self.entries, |message| &mut message.entries);
        messages.last().registry_synced_at_us = micros_or_zero(self.registry_synced_at);
        messages.last().crowded_gateways = self.crowded_gateways.map(|ids| wire::GatewayList {
            gateways: ids.iter().map(|id| id.0).collect(),
        });
        messages.extend(self.commands, |message| &mut message.commands);
        messages.finish()
    }

    fn from_message(message: Self::Message) -> Self {
        Self {
            entries: valid_list(message.entries),
            registry_synced_at: optional_time(message.registry_synced_at_us),
            commands: valid_list(message.commands),
            crowded_gateways: message
                .crowded_gateways
                .map(|list| list.gateways.into_iter().map(GatewayId).collect()),
            acknowledged_events: message.acknowledged_events,
            view_radius_m: message.view_radius_m,
            max_visible: message.max_visible as u16,
        }
    }
}

impl From<NumberedEvent> for wire::NumberedEvent {
    fn from(numbered: NumberedEvent) -> Self {
        Self {
            number: numbered.number,
            event: Some(numbered.event.into()),
            record: numbered.record.map(Into::into),
            login: numbered.login.0,
            report: numbered.report,
        }
    }
}

impl TryFrom<wire::NumberedEvent> for NumberedEvent {
    type Error = Malformed;

    fn try_from(message: wire::NumberedEvent) -> Result<Self, Malformed> {
        Ok(Self {
            number: message.number,
            event: message.event.ok_or(Malformed("event"))?.try_into()?,
            record: message.record.map(Into::into),
            login: LoginId(message.login),
            report: message.report,
        })
    }
}

impl From<Command> for wire::Command {
    fn from(command: Command) -> Self {
        let content = match command.content {
            CommandContent::ForZone(bytes) => Content::ForZone(bytes),
            CommandContent::ForClient(bytes) => Content::ForClient(bytes),
        };
        Self {
            character: command.character.0,
            id: command.id.0,
            content: Some(content),
            bots_only: command.bots_only,
        }
    }
}

impl TryFrom<wire::Command> for Command {
    type Error = Malformed;

    fn try_from(message: wire::Command) -> Result<Self, Malformed> {
        let content = match message.content.ok_or(Malformed("command"))? {
            Content::ForZone(bytes) => CommandContent::ForZone(bytes),
            Content::ForClient(bytes) => CommandContent::ForClient(bytes),
        };
        Ok(Self {
            character: CharacterId(message.character),
            id: CommandId(message.id),
            content,
            bots_only: message.bots_only,
        })
    }
}

impl From<SessionUpdate> for wire::SessionUpdate {
    fn from(session: SessionUpdate) -> Self {
        Self {
            character: session.character.0,
            epoch: Some(session.epoch.into()),
            world: session.world.0,
            location: session.location.map(|location| wire::Location {
                host: location.host.0,
                square: Some(location.square.into()),
            }),
            is_npc: session.is_npc,
            is_served: session.is_served,
            is_gone: session.is_gone,
            record: session.record.map(Into::into),
        }
    }
}

impl From<wire::SessionUpdate> for SessionUpdate {
    fn from(message: wire::SessionUpdate) -> Self {
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
            world: WorldId(message.world),
            location: message.location.map(|location| Location {
                host: HostId(location.host),
                square: or_default(location.square),
            }),
            is_npc: message.is_npc,
            is_served: message.is_served,
            is_gone: message.is_gone,
            record: message.record.map(Into::into),
        }
    }
}

impl From<PushProgress> for wire::PushProgress {
    fn from(progress: PushProgress) -> Self {
        Self {
            level: progress.level.0,
            entry_version: progress.entry_version,
            has_parts: progress.has_parts,
            loading_hosts: progress.loading_hosts,
            players: progress.players,
            loading_players: progress.loading_players,
        }
    }
}

impl From<wire::PushProgress> for PushProgress {
    fn from(message: wire::PushProgress) -> Self {
        Self {
            level: LevelId(message.level),
            entry_version: message.entry_version,
            has_parts: message.has_parts,
            loading_hosts: message.loading_hosts,
            players: message.players,
            loading_players: message.loading_players,
        }
    }
}
