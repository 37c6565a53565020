//! Chooses which unanswered moves a packet repeats, in case their earlier copies were lost.

use throng_movement::Input;
use throng_protocol::Move;

/// Input that turns by more than this, as a cosine, is an important change.
const SAME_DIRECTION_COS: f64 = 0.9;
/// A change of strength by more than this is important too.
const SAME_STRENGTH: f64 = 0.0005;
/// The most bytes that a move without blockers can take when it is coded against any other saved
/// move.
const MAX_MOVE_BYTES: usize = 32;

/// Whether losing `next` would matter: the move after a gap covers its time, but with that move's
/// own input.
pub(crate) fn is_important(previous: Input, next: Input) -> bool {
    let old = previous.wish();
    let new = next.wish();
    previous.flags != next.flags
        || (old.length() - new.length()).abs() > SAME_STRENGTH
        || old.dot(new) < SAME_DIRECTION_COS * old.length() * new.length()
}

/// Chooses the `old` moves that fit the budget, and adds them to `out` in order. Each comes with
/// whether it is important, and `next` is the first move after them. Important moves have priority,
/// oldest first; then the newest, whose copies have had the fewest chances.
pub(crate) fn choose(
    old: impl DoubleEndedIterator<Item = (Move, bool)> + Clone,
    next: &Move,
    budget_bytes: usize,
    out: &mut Vec<Move>,
) {
    // A move is charged for what it adds to the packet: the bytes of its successor, coded against
    // it.
    let mut later = *next;
    let mut total_bytes = 0;
    let all_fit = old.clone().rev().all(|(earlier, _)| {
        total_bytes += later.bytes_after(&earlier);
        later = earlier;
        total_bytes <= budget_bytes
    });
    if all_fit {
        out.extend(old.map(|(old, _)| old));
    } else {
        choose_some(&Vec::from_iter(old), next, budget_bytes, out);
    }
}

fn choose_some(old: &[(Move, bool)], next: &Move, budget_bytes: usize, out: &mut Vec<Move>) {
    let cost = |index: usize| {
        old.get(index + 1)
            .map_or(next, |(later, _)| later)
            .bytes_after(&old[index].0)
    };
    let important = (0..old.len())
        .filter(|&index| old[index].1)
        .take(budget_bytes / MAX_MOVE_BYTES);
    let mut chosen: Vec<usize> = important.collect();
    let mut room_bytes = budget_bytes - chosen.len() * MAX_MOVE_BYTES;
    for index in (0..old.len()).rev() {
        let bytes = cost(index);
        if bytes > room_bytes {
            break;
        }
        room_bytes -= bytes;
        chosen.push(index);
    }
    chosen.sort_unstable();
    chosen.dedup();
    out.extend(chosen.into_iter().map(|index| old[index].0));
}

/// Makes sure that `moves` fit a packet, since blockers can take more than [`choose`] allows for.
pub(crate) fn drop_oldest_beyond(limit_bytes: usize, moves: &mut Vec<Move>) {
    let total_bytes = |moves: &[Move]| {
        let later = moves.windows(2).map(|pair| pair[1].bytes_after(&pair[0]));
        moves[0].bytes_after(&Move::default()) + later.sum::<usize>()
    };
    while moves.len() > 1 && total_bytes(moves) > limit_bytes {
        moves.remove(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_movement::Vec3;

    fn numbered(number: u32) -> Move {
        let end_us = number * 20_000;
        Move {
            number,
            end_us,
            duration_us: 20_000,
            world_time_us: end_us.into(),
            ..Move::default()
        }
    }

    fn chosen(count: u32, important: &[u32], budget_bytes: usize) -> Vec<u32> {
        let old = (0..count).map(|number| (numbered(number), important.contains(&number)));
        let mut chosen = Vec::new();
        choose(old, &numbered(count), budget_bytes, &mut chosen);
        chosen.iter().map(|old| old.number).collect()
    }

    #[test]
    fn important_moves_outrank_newer_ones() {
        // An unchanged move takes 7 bytes.
        assert_eq!(chosen(4, &[], 28), [0, 1, 2, 3]);
        assert_eq!(chosen(50, &[], 28), [46, 47, 48, 49]);
        assert_eq!(chosen(50, &[3, 20], 2 * 32 + 14), [3, 20, 48, 49]);
        assert_eq!(chosen(50, &[3, 20], 32), [3]);
    }

    #[test]
    fn changes_of_flags_strength_or_direction_are_important() {
        let turned = |degrees: f64| {
            Input::towards(Vec3::new(
                degrees.to_radians().cos(),
                0.0,
                degrees.to_radians().sin(),
            ))
        };
        let ahead = turned(0.0);
        assert!(
            !is_important(ahead, turned(25.0))
                && !is_important(Input::default(), Input::default().looking(1.0, 0.0))
        );
        assert!(is_important(ahead, turned(27.0)));
        assert!(is_important(ahead, Input::towards(Vec3::X * 0.99)));
        assert!(is_important(ahead, ahead.with(Input::JUMP, true)));
    }
}
