//! The host's directory of characters: which zone has each, the newest epoch that has been seen for
//! it, and the last record that a zone made of it.

use rustc_hash::FxHashMap;
use throng_domain::{CharacterId, Duration, Epoch, LinkQuality, Record, WorldTime, ZoneId};

/// How long an entry outlasts its character. No session waits as long for a host, and no client
/// for a gateway.
const ENTRY_LIFE: Duration = Duration::from_secs(30);

/// The zone that simulates a character, and the epoch under which it does.
#[derive(Clone, Copy)]
pub(super) struct Authority {
    pub(super) epoch: Epoch,
    pub(super) zone: ZoneId,
}

pub(super) enum AttachCheck {
    Current,
    /// The session has moved on since it sent this attach, which is ignored.
    Late,
    /// A later session has the character.
    Superseded,
}

#[derive(Default)]
struct Entry {
    /// Any older epoch is refused.
    newest_epoch: Epoch,
    authority: Option<Authority>,
    /// For a session that resumes after its gateway has died, or that logs in before the last
    /// checkpoint is written.
    last_record: Option<Record>,
    link: Option<LinkQuality>,
    changed_at: WorldTime,
}

#[derive(Default)]
pub(super) struct Directory(FxHashMap<CharacterId, Entry>);

impl Directory {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The zone that has `character` under exactly this epoch.
    pub(super) fn zone_of(&self, character: CharacterId, epoch: Epoch) -> Option<ZoneId> {
        let authority = self.authority(character)?;
        (authority.epoch == epoch).then_some(authority.zone)
    }

    pub(super) fn authority(&self, character: CharacterId) -> Option<Authority> {
        self.0.get(&character)?.authority
    }

    pub(super) fn last_record(&self, character: CharacterId) -> Option<&Record> {
        self.0.get(&character)?.last_record.as_ref()
    }

    pub(super) fn link(&self, character: CharacterId) -> Option<LinkQuality> {
        self.0.get(&character)?.link
    }

    /// Keeps a new measurement of the character's link, if there is one.
    pub(super) fn set_link(&mut self, character: CharacterId, link: Option<LinkQuality>) {
        if link.is_some()
            && let Some(entry) = self.0.get_mut(&character)
        {
            entry.link = link;
        }
    }

    /// Refuses epochs before `epoch` from now on. Returns the newest epoch that has been seen.
    pub(super) fn fence(&mut self, now: WorldTime, character: CharacterId, epoch: Epoch) -> Epoch {
        let entry = self.0.entry(character).or_default();
        entry.newest_epoch = entry.newest_epoch.max(epoch);
        entry.changed_at = now;
        entry.newest_epoch
    }

    /// Fences off the epochs before an attach's, and says whether the attach should be carried out.
    pub(super) fn check_attach(
        &mut self,
        now: WorldTime,
        character: CharacterId,
        epoch: Epoch,
    ) -> AttachCheck {
        let newest = self.fence(now, character, epoch);
        let is_over = self
            .last_record(character)
            .is_some_and(|record| record.epoch == epoch);
        if !newest.is_same_session(epoch) {
            AttachCheck::Superseded
        } else if newest > epoch || is_over {
            AttachCheck::Late
        } else {
            AttachCheck::Current
        }
    }

    /// Returns the authority that this one replaces.
    pub(super) fn set_authority(
        &mut self,
        character: CharacterId,
        authority: Authority,
    ) -> Option<Authority> {
        let entry = self.0.entry(character).or_default();
        debug_assert_eq!(authority.epoch, entry.newest_epoch);
        entry.authority.replace(authority)
    }

    /// Notes that a zone has given up a character, and keeps its record if that has a state.
    pub(super) fn release(&mut self, now: WorldTime, record: &Record) {
        let entry = self.0.entry(record.character).or_default();
        entry
            .authority
            .take_if(|authority| authority.epoch == record.epoch);
        entry.changed_at = now;
        let is_newest = entry
            .last_record
            .as_ref()
            .is_none_or(|last| last.rank() < record.rank());
        if is_newest && !record.state.is_empty() {
            entry.last_record = Some(record.deep_copy());
        }
    }

    /// Forgets the characters that no running zone has had for a while.
    pub(super) fn expire(&mut self, now: WorldTime, is_running: impl Fn(ZoneId) -> bool) {
        self.0.retain(|_, entry| {
            let is_here = entry
                .authority
                .is_some_and(|authority| is_running(authority.zone));
            is_here || now < entry.changed_at + ENTRY_LIFE
        });
    }
}
