//! A far pose is one that goes beyond the neighbouring zones, a few times a second, because its
//! character is in a party or has a view range.

use throng_domain::{Duration, PartyId, WorldTime, micros};
use throng_protocol::Appearance;
use throng_replication::PackedPose;

/// As often as a view sends its most distant characters.
const PERIOD: Duration = Duration::from_millis(200);

/// Who may see a character from afar.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Audience {
    pub(crate) party: Option<PartyId>,
    /// It has a view range, so anyone may.
    pub(crate) is_everyone: bool,
}

pub(crate) struct FarPose {
    pub(crate) packed: PackedPose,
    pub(crate) audience: Audience,
    /// The character is a player that is in the audience's party, and so needs the others.
    pub(crate) is_viewer: bool,
}

/// Says when one character's far poses are due.
#[derive(Default)]
pub(crate) struct FarSchedule {
    audience: Audience,
    /// The audience of the last far pose. It gets the next one too, to learn that it has lost the
    /// character.
    last_audience: Audience,
    /// Periods count from the start of world time, so that a host's far poses leave together.
    last_period: u64,
}

impl FarSchedule {
    /// Takes a new appearance, which is then due at once.
    pub(crate) fn follow(&mut self, appearance: &Appearance) {
        self.audience = Audience {
            party: (appearance.party != 0).then_some(PartyId(appearance.party)),
            is_everyone: appearance.view_range_m != 0,
        };
        self.last_period = 0;
    }

    pub(crate) fn has_audience(&self) -> bool {
        self.audience != Audience::default() || self.last_audience != Audience::default()
    }

    /// Adds `packed` to `out` if it is due.
    pub(crate) fn offer(
        &mut self,
        now: WorldTime,
        packed: &PackedPose,
        is_player: bool,
        out: &mut Vec<FarPose>,
    ) {
        let period = now.as_micros() / micros(PERIOD);
        if period == self.last_period && !packed.is_gone {
            return;
        }
        self.last_period = period;
        let former = std::mem::replace(&mut self.last_audience, self.audience);
        let former = Some(former).filter(|&former| former != self.audience);
        for audience in former.into_iter().chain([self.audience]) {
            if audience != Audience::default() {
                out.push(FarPose {
                    packed: packed.clone(),
                    audience,
                    is_viewer: is_player && !packed.is_gone && audience == self.audience,
                });
            }
        }
    }
}
