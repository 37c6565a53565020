//! The input stage: applies players' moves and the game's commands to their characters.

use crate::state::ZoneState;
use crate::state::entity::Entity;
use crate::state::messages::{Command, Destination, Inputs, Leased};
use crate::state::output::Clock;
use std::panic::{AssertUnwindSafe, catch_unwind};
use throng_authority::{CharacterCommand, CheckResult, ContactHistory, InputTime, MoveStats};
use throng_domain::messages::{AddressedInput, InputItem, PackedInput};
use throng_domain::{
    CommandAck, CommandId, Duration, Input, InputContent, Report, WorldTime, prefetch,
};
use throng_movement::World;
use throng_protocol::{Move, MovePacket};

const INPUTS_PER_CLOCK_READ: usize = 64;
/// No input has this sequence number. With it, only the lease and the gateway's acknowledgement of
/// reports count.
const NO_INPUT: u64 = 0;

/// An input's bytes could not be decoded.
struct Unreadable;

/// What applying one input to its entity needs.
struct Context<'a> {
    world: &'a World,
    others: Option<&'a ContactHistory>,
    time: InputTime,
    stats: &'a mut MoveStats,
    /// Kept only for its memory.
    moves: &'a mut Vec<Move>,
}

/// How the check of a move came out, if there was one.
type Outcome = Result<Option<CheckResult>, Unreadable>;

/// Applies a batch of moves in order. Once the zone has been busy for `budget` since its last tick,
/// it sheds the rest, which clients repeat.
pub(crate) fn apply_batch(
    zone: &mut ZoneState,
    now: WorldTime,
    clock: Clock,
    budget: Duration,
    Inputs(items): Inputs,
) {
    let deadline = now + budget - zone.pending.busy;
    let mut is_late = zone.pending.busy >= budget;
    let mut count = 0_usize;
    let mut must_shed = |zone: &mut ZoneState, clock: Clock| {
        count += 1;
        if !is_late && count.is_multiple_of(INPUTS_PER_CLOCK_READ) {
            is_late = clock() >= deadline;
        }
        zone.pending.messages += 1;
        zone.pending.shed_inputs += u64::from(is_late);
        is_late
    };
    for Leased {
        input,
        leased_until,
    } in items
    {
        match input {
            InputItem::Packed(items) => {
                let characters = PackedInput::read_all(&items.bytes).map(|input| input.character);
                let mut next = characters.clone().skip(1);
                let mut after_next = characters.skip(2);
                for mut input in PackedInput::read_all(&items.bytes) {
                    // An entity must be loaded before what it points to can be.
                    if let Some(entity) = next.next().and_then(|id| zone.entities.get(id)) {
                        entity.character.prefetch();
                    }
                    if let Some(entity) = after_next.next().and_then(|id| zone.entities.get(id)) {
                        prefetch(entity);
                    }
                    if must_shed(zone, clock) {
                        input.sequence = NO_INPUT;
                    }
                    apply(zone, now, &input, leased_until, |entity, context| {
                        receive_moves(entity, input.moves, context)
                    });
                }
            }
            InputItem::Single(mut input) => {
                if must_shed(zone, clock) {
                    input.input = None;
                }
                apply_single(
                    zone,
                    now,
                    clock,
                    Leased {
                        input,
                        leased_until,
                    },
                    &[],
                );
            }
        }
    }
}

/// Runs `simulate` if this zone is the character's authority under the input's epoch, and the input
/// is new. Returns how the check of a move came out, or None if the input was not applied.
fn apply(
    zone: &mut ZoneState,
    now: WorldTime,
    input: &PackedInput,
    leased_until: WorldTime,
    simulate: impl FnOnce(&mut Entity, &mut Context) -> Outcome,
) -> Option<Option<CheckResult>> {
    let entity = zone.entities.get_mut(input.character)?;
    if entity.epoch != input.epoch || entity.is_frozen() {
        return None;
    }
    entity.active_at = now;
    entity.leased_until = leased_until;
    if let Some(count) = input.acknowledged_reports {
        entity.outbox.acknowledge(count);
    }
    // An input after a teleport to another world is for the character's zone there.
    if input.sequence <= entity.sequence || entity.has_left_world() {
        return None;
    }
    // A replay would have the inputs that were shed here.
    if input.sequence > entity.sequence + 1 {
        entity.expedite_record();
    }
    entity.sequence = input.sequence;
    entity.has_new_input = true;

    let pending = &mut zone.pending;
    let irregularities = pending.stats.irregularities();
    let mut context = Context {
        world: &zone.world,
        others: zone.contacts.as_ref(),
        time: zone.settings.input_time(now, input.session_time),
        stats: &mut pending.stats,
        moves: &mut zone.moves,
    };
    // A panic that one character's input causes would recur in any zone that took the character,
    // so it must not take the others along.
    let Ok(outcome) = catch_unwind(AssertUnwindSafe(|| simulate(entity, &mut context))) else {
        zone.metrics.panics.inc();
        zone.entities.remove(input.character);
        pending.release_without_record(input.character, input.epoch);
        return None;
    };
    if pending.stats.irregularities() != irregularities {
        entity.expedite_record();
    }
    pending.unreadable_inputs += u64::from(outcome.is_err());
    Some(outcome.unwrap_or_default())
}

/// Decodes a client's packet, and gives it to the character. An empty one stands for silence.
fn receive_moves(entity: &mut Entity, bytes: &[u8], context: &mut Context) -> Outcome {
    let Context { world, time, .. } = *context;
    let Ok(packet) = MovePacket::decode_into(bytes, std::mem::take(context.moves)) else {
        // Nonsense counts as silence, or it would keep a character hanging in the air.
        entity
            .character
            .force_update_if_due(world, time, context.stats);
        return if bytes.is_empty() {
            Ok(None)
        } else {
            Err(Unreadable)
        };
    };
    if let Some(view) = &mut entity.view {
        view.acknowledge(&packet.acks);
    }
    let check = entity
        .character
        .receive_moves(world, &packet, context.others, time, context.stats);
    *context.moves = packet.moves;
    Ok(check)
}

pub(crate) fn apply_command(zone: &mut ZoneState, now: WorldTime, clock: Clock, command: Command) {
    apply_single(
        zone,
        now,
        clock,
        command.input,
        command.destination.as_slice(),
    );
}

/// Applies an input of any kind. `destinations` has the world that a teleport leads to.
pub(crate) fn apply_single(
    zone: &mut ZoneState,
    now: WorldTime,
    clock: Clock,
    Leased {
        input: addressed,
        leased_until,
    }: Leased<AddressedInput>,
    destinations: &[Destination],
) {
    let mut input = addressed.input.unwrap_or(Input {
        sequence: NO_INPUT,
        ..Input::default()
    });
    let header = PackedInput {
        character: addressed.character,
        epoch: addressed.epoch,
        sequence: input.sequence,
        session_time: input.session_time,
        acknowledged_reports: addressed.acknowledged_reports,
        moves: &[],
    };
    let traced = input.trace.take().map(|trace| (*trace, clock()));
    let simulated_before = zone.pending.stats.simulated;
    let applied = apply(zone, now, &header, leased_until, |entity, context| {
        entity.traces.extend(traced.map(|(trace, _)| trace));
        simulate(
            entity,
            input.content,
            input.gateway_stall,
            destinations,
            context,
        )
    });
    if let Some(check) = applied
        && let Some((trace, start)) = traced
    {
        let pending = &mut zone.pending;
        let moves = pending.stats.simulated - simulated_before;
        pending
            .spans
            .applied(header.character, trace, start..clock(), moves, check);
    }
}

fn simulate(
    entity: &mut Entity,
    content: InputContent,
    gateway_stall: Duration,
    destinations: &[Destination],
    context: &mut Context,
) -> Outcome {
    let Context { world, time, .. } = *context;
    if !gateway_stall.is_zero() {
        entity.character.credit_stall(time, gateway_stall);
    }
    match content {
        InputContent::Moves(bytes) => return receive_moves(entity, &bytes, context),
        InputContent::Silence => entity
            .character
            .force_update_if_due(world, time, context.stats),
        InputContent::Command(id, bytes) => {
            let character = &mut entity.character;
            character.catch_up_with_level(world, time.now, context.stats);
            let world = character.own_version(world);
            let decoded = CharacterCommand::decode(&bytes, world.names()).or(Err(Unreadable))?;
            let result = decoded
                .ok_or("its clip is no longer in the settings")
                .and_then(|command| {
                    let destination = destination_of(&command, world, destinations)
                        .ok_or("the world that it was to go to does not exist")?;
                    let stats = &mut *context.stats;
                    character.apply_command_once(world, destination, id, &command, time, stats)
                });
            acknowledge_command(entity, time.now, id, result);
        }
        InputContent::Logout => {
            entity.character.leave_triggers();
            entity.expedite_record();
        }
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
    entity.report_relocation(now, entity.sequence - 1);
    entity.outbox.push(Report::CommandAck(CommandAck {
        character: entity.id,
        command,
        refusal: result.err().map(str::to_owned),
    }));
}
