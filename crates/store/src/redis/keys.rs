//! `Keys` names every key that Throng uses in Redis.
//!
//! A character's keys are in a *bucket*, and all other keys are *shared*. One server has one
//! bucket. In a Redis Cluster each bucket has a hash tag, and the shared keys have another, since a
//! script may touch only one slot.

use crc16::{State, XMODEM};
use std::collections::BTreeMap;
use throng_domain::{CharacterId, LoginId, WorldId};

const LAYOUT_VERSION: u32 = 1;
const CLUSTER_SLOTS: u16 = 16_384;
/// More would suit more primaries, but a gateway makes one call for each bucket that it saves to.
const CLUSTER_BUCKETS: u16 = 128;
/// 2^64 divided by the golden ratio. Multiplying by it spreads ids that have a common stride.
const FIBONACCI_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bucket(usize);

pub(super) struct Keys {
    /// Starts every shared key.
    shared_root: String,
    /// Starts every key of the bucket with that index.
    bucket_roots: Vec<String>,
    /// A pattern that matches every bucket's root.
    any_bucket_root: String,
}

/// The lowest number that hashes into the bucket's own run of slots, so that primaries with equal
/// ranges of slots get equal shares of the buckets.
fn hash_tag(bucket: u16) -> String {
    let run_of = |tag: &String| {
        let slot = State::<XMODEM>::calculate(tag.as_bytes()) % CLUSTER_SLOTS;
        slot / (CLUSTER_SLOTS / CLUSTER_BUCKETS)
    };
    let mut tags = (0u32..).map(|number| number.to_string());
    tags.find(|tag| run_of(tag) == bucket)
        .expect("some number hashes to every slot")
}

impl Keys {
    pub(super) fn for_one_server(prefix: &str) -> Self {
        let root = format!("{prefix}:v{LAYOUT_VERSION}");
        Self {
            shared_root: root.clone(),
            bucket_roots: vec![root.clone()],
            any_bucket_root: root,
        }
    }

    pub(super) fn for_cluster(prefix: &str) -> Self {
        let root = |tag: &str| format!("{prefix}:v{LAYOUT_VERSION}:{{{tag}}}");
        let buckets = 0..CLUSTER_BUCKETS;
        Self {
            shared_root: root("shared"),
            bucket_roots: buckets.map(|bucket| root(&hash_tag(bucket))).collect(),
            any_bucket_root: root("*"),
        }
    }

    pub(super) fn buckets(&self) -> impl Iterator<Item = Bucket> + use<> {
        (0..self.bucket_roots.len()).map(Bucket)
    }

    pub(super) fn bucket_of(&self, character: CharacterId) -> Bucket {
        let hash = character.0.wrapping_mul(FIBONACCI_MULTIPLIER);
        let scaled = u128::from(hash) * self.bucket_roots.len() as u128;
        Bucket((scaled >> u64::BITS) as usize)
    }

    /// Groups `items` by their characters' buckets, and keeps their order within each.
    pub(super) fn by_bucket<'a, T>(
        &self,
        items: &'a [T],
        character_of: impl Fn(&T) -> CharacterId,
    ) -> BTreeMap<Bucket, Vec<&'a T>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for item in items {
            let bucket = self.bucket_of(character_of(item));
            groups.entry(bucket).or_default().push(item);
        }
        groups
    }

    fn root_of(&self, character: CharacterId) -> &str {
        &self.bucket_roots[self.bucket_of(character).0]
    }

    pub(super) fn record(&self, world: WorldId, character: CharacterId) -> String {
        let root = self.root_of(character);
        format!("{root}:world:{world}:character:{character}")
    }

    /// A pattern for `SCAN`.
    pub(super) fn any_record(&self) -> String {
        format!("{}:world:*:character:*", self.any_bucket_root)
    }

    /// The reverse of [`Self::record`].
    pub(super) fn parse_record(&self, key: &str) -> Option<(WorldId, CharacterId)> {
        let (_, ids) = key.rsplit_once(":world:")?;
        let (world, character) = ids.split_once(":character:")?;
        let world = WorldId(world.parse().ok()?);
        let character = CharacterId(character.parse().ok()?);
        (self.record(world, character) == key).then_some((world, character))
    }

    pub(super) fn session(&self, world: WorldId, character: CharacterId) -> String {
        let root = self.root_of(character);
        format!("{root}:world:{world}:session:{character}")
    }

    pub(super) fn ticket_attributes(&self, character: CharacterId, login: LoginId) -> String {
        let root = self.root_of(character);
        format!("{root}:ticket-attributes:{character}:{}", login.0)
    }

    /// The worlds, besides the main one, in which a character has a record.
    pub(super) fn worlds_of(&self, character: CharacterId) -> String {
        format!("{}:worlds-of:{character}", self.root_of(character))
    }

    /// The bucket's characters that have a record in a world.
    pub(super) fn characters_of(&self, world: WorldId, bucket: Bucket) -> String {
        format!("{}:world:{world}:characters", self.bucket_roots[bucket.0])
    }

    /// When the record of each of the bucket's bots was last saved.
    pub(super) fn bot_saves(&self, bucket: Bucket) -> String {
        format!("{}:bot-saves", self.bucket_roots[bucket.0])
    }

    /// The ranks of the entries that may refuse the bucket's checkpoints. On one server this is
    /// [`Self::entry_ranks`] itself.
    pub(super) fn fences(&self, bucket: Bucket) -> String {
        format!("{}:fact-ranks", self.bucket_roots[bucket.0])
    }

    pub(super) fn format(&self) -> String {
        format!("{}:format", self.shared_root)
    }

    pub(super) fn leader(&self, world: WorldId) -> String {
        format!("{}:world:{world}:leader", self.shared_root)
    }

    pub(super) fn placement(&self, world: WorldId) -> String {
        format!("{}:world:{world}:placement", self.shared_root)
    }

    /// A hash of a part's chunks, by their indices.
    pub(super) fn level_part(&self, hash: u64) -> String {
        format!("{}:level-part:{hash:016x}", self.shared_root)
    }

    pub(super) fn level_parts(&self) -> String {
        format!("{}:level-parts", self.shared_root)
    }

    pub(super) fn members(&self) -> String {
        format!("{}:members", self.shared_root)
    }

    pub(super) fn member_deadlines(&self) -> String {
        format!("{}:member-deadlines", self.shared_root)
    }

    /// The registry's three keys, and its metric label, say "fact" for an entry. They keep these
    /// names because existing stores and dashboards have them.
    pub(super) fn entries(&self) -> String {
        format!("{}:facts", self.shared_root)
    }

    pub(super) fn entry_ranks(&self) -> String {
        format!("{}:fact-ranks", self.shared_root)
    }

    pub(super) fn entry_changes(&self) -> String {
        format!("{}:fact-changes", self.shared_root)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use redis::cluster_routing::Slot;

    #[test]
    fn each_run_of_128_slots_has_one_bucket() {
        let keys = Keys::for_cluster("throng");
        assert_eq!(keys.buckets().count(), 128);
        for (bucket, first) in keys.buckets().zip((0..).step_by(128)) {
            let slot = Some(Slot::for_key(keys.fences(bucket)));
            assert!((first..first + 128).any(|number| Slot::new(number) == slot));
        }
    }

    #[test]
    fn ids_with_a_common_stride_fill_the_buckets_evenly() {
        let keys = Keys::for_cluster("throng");
        for stride in [1, 128, 1000, 1 << 22, 1 << 32] {
            let ids: Vec<_> = (0..12_800).map(|nth| CharacterId(nth * stride)).collect();
            let groups = keys.by_bucket(&ids, |&id| id);
            let largest = groups.values().map(Vec::len).max().unwrap();
            assert!(largest <= 130, "{largest} for a stride of {stride}");
        }
    }

    /// Stored records would be out of reach if this changed.
    #[test]
    fn a_record_has_the_documented_key() {
        // The multiplier's top seven bits are 79, and CRC16 puts "38" in slot 79 * 128 + 29.
        let cases = [
            (Keys::for_cluster("a"), "a:v1:{38}:world:5:character:1"),
            (Keys::for_one_server("a"), "a:v1:world:5:character:1"),
        ];
        for (keys, key) in cases {
            let id = (WorldId(5), CharacterId(1));
            assert_eq!(keys.record(id.0, id.1), key);
            assert_eq!(keys.parse_record(key), Some(id));
            assert_eq!(keys.parse_record(&format!("b{key}")), None);
        }
    }
}
