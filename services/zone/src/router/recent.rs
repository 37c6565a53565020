//! A bounded store of the most recent items for each character, such as the corrections that
//! `throng explain` shows.

use std::collections::BTreeMap;
use throng_domain::CharacterId;

pub(super) struct RecentPerCharacter<T> {
    max_per_character: usize,
    max_total: usize,
    /// By character, and then by serial number.
    items: BTreeMap<(CharacterId, u64), T>,
    /// The character of each serial number, which finds the oldest item of all.
    characters: BTreeMap<u64, CharacterId>,
    last_serial: u64,
}

impl<T> RecentPerCharacter<T> {
    pub(super) fn new(max_per_character: usize, max_total: usize) -> Self {
        Self {
            max_per_character,
            max_total,
            items: BTreeMap::new(),
            characters: BTreeMap::new(),
            last_serial: 0,
        }
    }

    /// Past a limit, this drops the character's oldest item, or else the oldest of all.
    pub(super) fn push(&mut self, character: CharacterId, item: T) {
        self.last_serial += 1;
        self.items.insert((character, self.last_serial), item);
        self.characters.insert(self.last_serial, character);
        let mut own = self.items.range((character, 0)..=(character, u64::MAX));
        if let Some((&(_, serial), _)) = own.nth_back(self.max_per_character) {
            self.items.remove(&(character, serial));
            self.characters.remove(&serial);
        } else if self.items.len() > self.max_total
            && let Some((serial, character)) = self.characters.pop_first()
        {
            self.items.remove(&(character, serial));
        }
    }

    /// The character's items, oldest first.
    pub(super) fn of(&self, character: CharacterId) -> impl Iterator<Item = &T> {
        self.items
            .range((character, 0)..=(character, u64::MAX))
            .map(|(_, item)| item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(recent: &RecentPerCharacter<u32>) -> [Vec<u32>; 3] {
        [1, 2, 3].map(|id| recent.of(CharacterId(id)).copied().collect())
    }

    #[test]
    fn one_character_displaces_only_its_own_items_and_a_full_store_the_oldest() {
        let mut recent = RecentPerCharacter::new(2, 4);
        recent.push(CharacterId(1), 0);
        for item in 10..20 {
            recent.push(CharacterId(2), item);
        }
        assert_eq!(contents(&recent), [vec![0], vec![18, 19], vec![]]);
        for item in 30..32 {
            recent.push(CharacterId(3), item);
        }
        assert_eq!(contents(&recent), [vec![], vec![18, 19], vec![30, 31]]);
    }
}
