//! The newest few things about each character, up to a total.

use std::collections::BTreeMap;

pub(crate) struct Shelf<T> {
    each: usize,
    total: usize,
    /// By character and then by number.
    items: BTreeMap<(u64, u64), T>,
    /// The character of each number.
    order: BTreeMap<u64, u64>,
    next_number: u64,
}

impl<T> Shelf<T> {
    pub(crate) fn new(each: usize, total: usize) -> Self {
        Self {
            each,
            total,
            items: BTreeMap::new(),
            order: BTreeMap::new(),
            next_number: 0,
        }
    }

    pub(crate) fn keep(&mut self, character: u64, item: T) {
        self.next_number += 1;
        self.items.insert((character, self.next_number), item);
        self.order.insert(self.next_number, character);
        let surplus = self
            .items
            .range((character, 0)..=(character, u64::MAX))
            .nth_back(self.each)
            .map(|(&key, _)| key);
        let oldest = self
            .order
            .first_key_value()
            .filter(|_| self.order.len() > self.total);
        if let Some((character, number)) =
            surplus.or(oldest.map(|(&number, &character)| (character, number)))
        {
            self.items.remove(&(character, number));
            self.order.remove(&number);
        }
    }

    /// Oldest first.
    pub(crate) fn of(&self, character: u64) -> impl Iterator<Item = &T> {
        self.items
            .range((character, 0)..=(character, u64::MAX))
            .map(|(_, item)| item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_character_displaces_only_its_own_and_a_full_shelf_the_oldest() {
        let mut shelf = Shelf::new(2, 4);
        let all = |shelf: &Shelf<u32>| {
            [1, 2, 3].map(|character| shelf.of(character).copied().collect::<Vec<_>>())
        };
        shelf.keep(1, 0);
        (10..20).for_each(|item| shelf.keep(2, item));
        assert_eq!(all(&shelf), [vec![0], vec![18, 19], vec![]]);
        (30..32).for_each(|item| shelf.keep(3, item));
        assert_eq!(all(&shelf), [vec![], vec![18, 19], vec![30, 31]]);
    }
}
