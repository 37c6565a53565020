//! The input stage: applies players' moves and the game's commands to their characters.

use crate::state::ZoneState;
use crate::state::entity::Entity;
use crate::state::messages::{Command, Destination, Inputs, LeasedInput};
use crate::state::output::Clock;
use std::panic::{AssertUnwindSafe, catch_unwind};
use throng_authority::{CharacterCommand, CheckResult, InputTime, MoveStats};
use throng_domain::{CommandAck, CommandId, Input, InputContent, Record, Report, WorldTime};
use throng_movement::World;
use throng_protocol::MovePacket;

const INPUTS_PER_CLOCK_READ: usize = 64;

/// An input's bytes could not be decoded.
struct Unreadable;

/// Applies a batch of moves in order. Once the zone has been busy for a whole tick period, it sheds
/// the rest, which clients repeat.
pub(crate) fn apply_batch(
    zone: &mut ZoneState,
    now: WorldTime,
    clock: Clock,
    Inputs(inputs): Inputs,
) {
    let period = zone.settings.tick_period();
    let deadline = now + period - zone.pending.busy;
    let mut is_late = zone.pending.busy >= period;
    zone.pending.messages += inputs.len();
    for (count, mut input) in (1_usize..).zip(inputs) {
        if !is_late && count.is_multiple_of(INPUTS_PER_CLOCK_READ) {
            is_late = clock() >= deadline;
        }
        if is_late {
            // The lease and the gateway's acknowledgement of reports still count.
            input.addressed.input = None;
            zone.pending.shed_inputs += 1;
        }
        apply(zone, now, clock, input, &[]);
    }
}

pub(crate) fn apply_command(zone: &mut ZoneState, now: WorldTime, clock: Clock, command: Command) {
    apply(
        zone,
        now,
        clock,
        command.input,
        command.destination.as_slice(),
    );
}

/// Applies one input, if this zone is the character's authority under the input's epoch.
/// `destinations` has the world that a teleport leads to.
pub(crate) fn apply(
    zone: &mut ZoneState,
    now: WorldTime,
    clock: Clock,
    LeasedInput {
        addressed,
        leased_until,
    }: LeasedInput,
    destinations: &[Destination],
) {
    let Some(entity) = zone.entities.get_mut(addressed.character) else {
        return;
    };
    if entity.epoch != addressed.epoch || entity.is_frozen() {
        return;
    }
    entity.active_at = now;
    entity.leased_until = leased_until;
    entity.outbox.acknowledge(addressed.acknowledged_reports);
    let Some(mut input) = addressed.input else {
        return;
    };

    let pending = &mut zone.pending;
    let traced = input.trace.take().map(|trace| (*trace, clock()));
    let simulated_before = pending.stats.simulated;
    let time = zone.settings.input_time(now, input.session_time);
    // A panic that one character's input causes would recur in any zone that took the character,
    // so it must not take the others along.
    let result = catch_unwind(AssertUnwindSafe(|| {
        simulate(
            entity,
            &zone.world,
            destinations,
            input,
            time,
            &mut pending.stats,
        )
    }));
    let Ok(result) = result else {
        zone.metrics.panics.inc();
        zone.entities.remove(addressed.character);
        pending.release_without_record(addressed.character, addressed.epoch);
        return;
    };
    if result.is_err() {
        pending.unreadable_inputs += 1;
    }
    if let Some((trace, start)) = traced {
        let moves = pending.stats.simulated - simulated_before;
        let check = result.unwrap_or_default();
        pending
            .spans
            .applied(entity.id, trace, start..clock(), moves, check);
        entity.traces.push(trace);
    }
}

/// Decodes an input and gives it to the character. Returns how the check of a move came out.
fn simulate(
    entity: &mut Entity,
    world: &World,
    destinations: &[Destination],
    input: Input,
    time: InputTime,
    stats: &mut MoveStats,
) -> Result<Option<CheckResult>, Unreadable> {
    // An input after a teleport to another world is for the character's zone there.
    if input.sequence <= entity.sequence || entity.has_left_world() {
        return Ok(None);
    }
    entity.sequence = input.sequence;
    entity.has_new_input = true;
    if !input.gateway_stall.is_zero() {
        entity.character.credit_stall(time, input.gateway_stall);
    }
    match input.content {
        InputContent::Moves(bytes) => {
            let Ok(packet) = MovePacket::decode(&bytes) else {
                // Nonsense counts as silence, or it would keep a character hanging in the air.
                entity.character.force_update_if_due(world, time, stats);
                return Err(Unreadable);
            };
            if let Some(view) = &mut entity.view {
                view.acknowledge(packet.acks);
            }
            return Ok(entity.character.receive_moves(world, &packet, time, stats));
        }
        InputContent::Silence => entity.character.force_update_if_due(world, time, stats),
        InputContent::Command(id, bytes) => {
            let command = CharacterCommand::decode(&bytes).or(Err(Unreadable))?;
            let result = match destination_of(&command, world, destinations) {
                Some(destination) => entity.character.apply_command_once(
                    world,
                    destination,
                    id,
                    &command,
                    time,
                    stats,
                ),
                None => Err("the world that it was to go to does not exist"),
            };
            acknowledge_command(entity, time.now, id, result);
        }
        InputContent::Logout => entity.character.leave_triggers(),
    }
    Ok(None)
}

/// The world in which `command` leaves its character.
fn destination_of<'a>(
    command: &CharacterCommand,
    own_world: &'a World,
    destinations: &'a [Destination],
) -> Option<&'a World> {
    let Some(id) = command.destination() else {
        return Some(own_world);
    };
    let destination = destinations
        .iter()
        .find(|destination| destination.id == id)?;
    Some(&destination.world)
}

/// Reports what a command has caused, and then that it is done.
fn acknowledge_command(
    entity: &mut Entity,
    now: WorldTime,
    command: CommandId,
    result: Result<(), &str>,
) {
    entity.report_events(now);
    if let Some(state) = entity.character.take_departure() {
        entity.outbox.push(Report::Departure(Record {
            sequence: entity.sequence - 1,
            reports: Vec::new(),
            ..entity.record_with(state.into())
        }));
    }
    entity.outbox.push(Report::CommandAck(CommandAck {
        character: entity.id,
        command,
        refusal: result.err().map(str::to_owned),
    }));
    entity.encode_appearance();
}
