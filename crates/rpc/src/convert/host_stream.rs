//! Converts the batches between a gateway and a zone host.

use super::fields::{Malformed, list, micros_or_zero, optional_time, or_default, valid_list};
use crate::batch::{Batch, Splitter};
use crate::generated::cluster::v1 as wire;
use throng_domain::messages::{
    AddressedInput, Attach, Detach, GatewayToHost, HostStatus, HostToGateway, InputItem,
    PackedItems, Ping, Recall, Recalled, Refusal, RefusalReason, ResultItem, TickResult,
    TraceRequest,
};
use throng_domain::{
    CharacterId, CommandId, Duration, HostId, Input, InputContent, WorldTime, micros,
};
use wire::input::Content;
use wire::refusal::Reason;
use wire::{input_item, result_item};

impl Batch for GatewayToHost {
    type Message = wire::StreamInputsRequest;

    fn into_messages(self) -> Vec<Self::Message> {
        let mut messages = Splitter::new(Self::Message {
            clock_echo_us: self.clock_echo.as_micros(),
            ..Default::default()
        });
        messages.extend(self.entries, |message| &mut message.entries);
        messages.extend(self.attaches, |message| &mut message.attaches);
        messages.extend(self.inputs, |message| &mut message.inputs);
        messages.extend(self.recalls, |message| &mut message.recalls);
        messages.extend(self.detaches, |message| &mut message.detaches);
        messages.last().ping = self.ping.map(Into::into);
        messages.extend(self.spans, |message| &mut message.spans);
        messages.finish()
    }

    fn from_message(message: Self::Message) -> Self {
        Self {
            clock_echo: WorldTime::from_micros(message.clock_echo_us),
            entries: valid_list(message.entries),
            attaches: list(message.attaches),
            inputs: valid_list(message.inputs),
            recalls: list(message.recalls),
            detaches: list(message.detaches),
            ping: message.ping.map(Into::into),
            spans: list(message.spans),
        }
    }
}

impl Batch for HostToGateway {
    type Message = wire::StreamInputsResponse;

    fn into_messages(self) -> Vec<Self::Message> {
        let mut messages = Splitter::new(Self::Message {
            status: Some(self.status.into()),
            ..Default::default()
        });
        messages.last().pong_us = micros_or_zero(self.pong);
        messages.last().levels = self.levels.map(|hashes| wire::LevelHashes { hashes });
        messages.extend(self.pages, |message| &mut message.pages);
        messages.extend(self.results, |message| &mut message.results);
        messages.extend(self.claims, |message| &mut message.claims);
        messages.extend(self.recalled, |message| &mut message.recalled);
        messages.extend(self.refusals, |message| &mut message.refusals);
        messages.extend(self.trace_requests, |message| &mut message.trace_requests);
        messages.finish()
    }

    fn from_message(message: Self::Message) -> Self {
        Self {
            status: or_default(message.status),
            pong: optional_time(message.pong_us),
            levels: message.levels.map(|levels| levels.hashes),
            pages: list(message.pages),
            results: valid_list(message.results),
            claims: list(message.claims),
            recalled: list(message.recalled),
            refusals: list(message.refusals),
            trace_requests: list(message.trace_requests),
        }
    }
}

impl From<PackedItems> for wire::PackedItems {
    fn from(items: PackedItems) -> Self {
        Self {
            zone: Some(items.zone.into()),
            count: items.count,
            bytes: items.bytes,
        }
    }
}

impl From<wire::PackedItems> for PackedItems {
    fn from(message: wire::PackedItems) -> Self {
        Self {
            zone: or_default(message.zone),
            count: message.count,
            bytes: message.bytes,
        }
    }
}

impl From<InputItem> for wire::InputItem {
    fn from(item: InputItem) -> Self {
        let item = match item {
            InputItem::Packed(items) => input_item::Item::Packed(items.into()),
            InputItem::Single(input) => input_item::Item::Single(input.into()),
        };
        Self { item: Some(item) }
    }
}

impl TryFrom<wire::InputItem> for InputItem {
    type Error = Malformed;

    fn try_from(message: wire::InputItem) -> Result<Self, Malformed> {
        Ok(match message.item.ok_or(Malformed("input"))? {
            input_item::Item::Packed(items) => Self::Packed(items.into()),
            input_item::Item::Single(input) => Self::Single(input.into()),
        })
    }
}

impl From<ResultItem> for wire::ResultItem {
    fn from(item: ResultItem) -> Self {
        let item = match item {
            ResultItem::Packed(items) => result_item::Item::Packed(items.into()),
            ResultItem::Single(result) => result_item::Item::Single(Box::new((*result).into())),
        };
        Self { item: Some(item) }
    }
}

impl TryFrom<wire::ResultItem> for ResultItem {
    type Error = Malformed;

    fn try_from(message: wire::ResultItem) -> Result<Self, Malformed> {
        Ok(match message.item.ok_or(Malformed("result"))? {
            result_item::Item::Packed(items) => Self::Packed(items.into()),
            result_item::Item::Single(result) => Self::Single(Box::new((*result).into())),
        })
    }
}

impl From<Input> for wire::Input {
    fn from(input: Input) -> Self {
        let (content, command_id) = match input.content {
            InputContent::Silence => (None, 0),
            InputContent::Moves(packet) => (Some(Content::Moves(packet)), 0),
            InputContent::Command(id, command) => (Some(Content::Command(command)), id.0),
            InputContent::Logout => (Some(Content::Logout(true)), 0),
        };
        Self {
            sequence: input.sequence,
            session_us: micros(input.session_time),
            content,
            command_id,
            gateway_stall_us: micros(input.gateway_stall).try_into().unwrap_or(u32::MAX),
            trace: input.trace.map(|trace| Box::new((*trace).into())),
            link: input.link.map(Into::into),
        }
    }
}

impl From<wire::Input> for Input {
    fn from(message: wire::Input) -> Self {
        let content = match message.content {
            None => InputContent::Silence,
            Some(Content::Moves(packet)) => InputContent::Moves(packet),
            Some(Content::Command(command)) => {
                InputContent::Command(CommandId(message.command_id), command)
            }
            Some(Content::Logout(_)) => InputContent::Logout,
        };
        Self {
            sequence: message.sequence,
            session_time: Duration::from_micros(message.session_us),
            content,
            gateway_stall: Duration::from_micros(message.gateway_stall_us.into()),
            trace: message.trace.map(|trace| Box::new((*trace).into())),
            link: message.link.map(Into::into),
        }
    }
}

impl From<Refusal> for wire::Refusal {
    fn from(refusal: Refusal) -> Self {
        let reason = match refusal.reason {
            RefusalReason::Superseded => Reason::Superseded,
            RefusalReason::UnreadableRecord => Reason::UnreadableRecord,
            RefusalReason::Overloaded => Reason::Overloaded,
            RefusalReason::Unknown => Reason::Unspecified,
        };
        Self {
            character: refusal.character.0,
            epoch: Some(refusal.epoch.into()),
            reason: reason.into(),
        }
    }
}

impl From<wire::Refusal> for Refusal {
    fn from(message: wire::Refusal) -> Self {
        let reason = match message.reason() {
            Reason::Superseded => RefusalReason::Superseded,
            Reason::UnreadableRecord => RefusalReason::UnreadableRecord,
            Reason::Overloaded => RefusalReason::Overloaded,
            Reason::Unspecified => RefusalReason::Unknown,
        };
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
            reason,
        }
    }
}

impl From<Attach> for wire::Attach {
    fn from(attach: Attach) -> Self {
        Self {
            epoch: Some(attach.epoch.into()),
            record: Some(attach.record.into()),
            inputs: list(attach.inputs),
            spawn: attach.spawn,
            session_us: micros(attach.session_time),
            trace: attach.trace.map(Into::into),
            link: attach.link.map(Into::into),
        }
    }
}

impl From<wire::Attach> for Attach {
    fn from(message: wire::Attach) -> Self {
        Self {
            epoch: or_default(message.epoch),
            record: or_default(message.record),
            inputs: list(message.inputs),
            spawn: message.spawn,
            session_time: Duration::from_micros(message.session_us),
            trace: message.trace.map(Into::into),
            link: message.link.map(Into::into),
        }
    }
}

impl From<AddressedInput> for wire::AddressedInput {
    fn from(addressed: AddressedInput) -> Self {
        Self {
            character: addressed.character.0,
            epoch: Some(addressed.epoch.into()),
            input: addressed.input.map(Into::into),
            acknowledged_reports: addressed.acknowledged_reports,
        }
    }
}

impl From<wire::AddressedInput> for AddressedInput {
    fn from(message: wire::AddressedInput) -> Self {
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
            input: message.input.map(Into::into),
            acknowledged_reports: message.acknowledged_reports,
        }
    }
}

impl From<Recall> for wire::Recall {
    fn from(recall: Recall) -> Self {
        Self {
            character: recall.character.0,
            epoch: Some(recall.epoch.into()),
        }
    }
}

impl From<wire::Recall> for Recall {
    fn from(message: wire::Recall) -> Self {
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
        }
    }
}

impl From<Detach> for wire::Detach {
    fn from(detach: Detach) -> Self {
        Self {
            character: detach.character.0,
            epoch: Some(detach.epoch.into()),
            is_logout: detach.is_logout,
        }
    }
}

impl From<wire::Detach> for Detach {
    fn from(message: wire::Detach) -> Self {
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
            is_logout: message.is_logout,
        }
    }
}

impl From<Ping> for wire::Ping {
    fn from(ping: Ping) -> Self {
        let numbers = |hosts: Vec<HostId>| hosts.into_iter().map(|id| id.0).collect();
        Self {
            healthy_hosts: numbers(ping.healthy_hosts),
            idle_hosts: numbers(ping.idle_hosts),
            unfit_hosts: numbers(ping.unfit_hosts),
            interval_us: micros(ping.interval),
            sent_us: micros_or_zero(ping.sent_at),
        }
    }
}

impl From<wire::Ping> for Ping {
    fn from(message: wire::Ping) -> Self {
        let ids = |numbers: Vec<u32>| numbers.into_iter().map(HostId).collect();
        Self {
            healthy_hosts: ids(message.healthy_hosts),
            idle_hosts: ids(message.idle_hosts),
            unfit_hosts: ids(message.unfit_hosts),
            interval: Duration::from_micros(message.interval_us),
            sent_at: optional_time(message.sent_us),
        }
    }
}

impl From<HostStatus> for wire::HostStatus {
    fn from(status: HostStatus) -> Self {
        Self {
            clock_us: status.clock.as_micros(),
            tick_period_us: micros(status.tick_period),
            is_draining: status.is_draining,
        }
    }
}

impl From<wire::HostStatus> for HostStatus {
    fn from(message: wire::HostStatus) -> Self {
        Self {
            clock: WorldTime::from_micros(message.clock_us),
            tick_period: Duration::from_micros(message.tick_period_us),
            is_draining: message.is_draining,
        }
    }
}

impl From<TickResult> for wire::TickResult {
    fn from(result: TickResult) -> Self {
        Self {
            record: Some(result.record.into()),
            feet: Some(result.feet.into()),
            snapshot: result.snapshot,
            traces: list(result.traces),
            is_frozen: result.is_frozen,
        }
    }
}

impl From<wire::TickResult> for TickResult {
    fn from(message: wire::TickResult) -> Self {
        Self {
            record: or_default(message.record),
            feet: message.feet.unwrap_or_default().to_array(),
            snapshot: message.snapshot,
            traces: list(message.traces),
            is_frozen: message.is_frozen,
        }
    }
}

impl From<Recalled> for wire::Recalled {
    fn from(answer: Recalled) -> Self {
        Self {
            character: answer.character.0,
            epoch: Some(answer.epoch.into()),
            record: answer.record.map(Into::into),
            was_authority: answer.was_authority,
        }
    }
}

impl From<wire::Recalled> for Recalled {
    fn from(message: wire::Recalled) -> Self {
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
            record: message.record.map(Into::into),
            was_authority: message.was_authority,
        }
    }
}

impl From<TraceRequest> for wire::StartTraceRequest {
    fn from(request: TraceRequest) -> Self {
        Self {
            character: request.character.0,
            duration_us: micros(request.duration),
        }
    }
}

impl From<wire::StartTraceRequest> for TraceRequest {
    fn from(message: wire::StartTraceRequest) -> Self {
        Self {
            character: CharacterId(message.character),
            duration: Duration::from_micros(message.duration_us),
        }
    }
}
