use super::queue::{Entry, Queue};
use throng_rpc::cluster::{Epoch, Erasure, Fact, FactKey, Record, ZoneId};
use throng_rpc::{FIRST_REAL_LOGIN, Facts, TOMBSTONE_US};
use throng_store::{Checkpoint, MemoryStore, Store};

const SECOND_US: u64 = 1_000_000;
const LOGIN: u64 = FIRST_REAL_LOGIN;

fn entry(world: u32, character: u64, sequence: u64, is_playing: bool) -> Entry {
    let epoch = Some(Epoch {
        login: LOGIN,
        ..Epoch::default()
    });
    let zone = Some(ZoneId {
        world,
        ..ZoneId::default()
    });
    let record = Record {
        character,
        epoch,
        zone,
        sequence,
        ..Record::default()
    };
    Entry::new(&Checkpoint { record, is_playing }, Some(LOGIN))
}

/// Writes a batch, and returns the world, character and sequence of each checkpoint in it.
fn write(queue: &mut Queue, now_s: u64, connections: u64) -> Vec<(u32, u64, u64)> {
    let batch = queue.take_batch(now_s * SECOND_US, connections);
    queue.written(now_s * SECOND_US);
    let records = batch.into_iter().map(|entry| entry.checkpoint.record);
    let mut written: Vec<_> = records
        .map(|record| (record.zone().world, record.character, record.sequence))
        .collect();
    written.sort_unstable();
    written
}

#[test]
fn the_newest_checkpoint_in_each_world_is_written_even_after_a_failure() {
    let mut queue = Queue::default();
    queue.add(entry(0, 1, 1, true));
    queue.add(entry(0, 1, 2, false));
    queue.add(entry(5, 1, 3, true));
    queue.take_batch(0, 0);
    queue.add(entry(5, 1, 4, true));
    queue.failed();
    assert_eq!(write(&mut queue, 1, 0), [(0, 1, 2), (5, 1, 4)]);
}

#[test]
fn recent_last_checkpoints_are_written_again_on_a_new_connection() {
    let mut queue = Queue::default();
    queue.add(entry(0, 1, 1, false));
    write(&mut queue, 0, 1);
    queue.add(entry(0, 2, 1, false));
    queue.add(entry(0, 3, 1, true));
    write(&mut queue, 1000, 1);
    assert_eq!(write(&mut queue, 1001, 1), []);
    assert_eq!(write(&mut queue, 1040, 2), [(0, 2, 1)]);
    assert_eq!(write(&mut queue, 1041, 2), []);
}

#[test]
fn checkpoints_of_a_deleted_world_or_character_are_not_written_again() {
    let mut queue = Queue::default();
    for (world, character) in [(5, 1), (0, 3)] {
        queue.add(entry(world, character, 1, false));
    }
    write(&mut queue, 0, 1);
    queue.add(entry(0, 2, 1, false));
    let mut facts = Facts::default();
    for key in [FactKey::world(5), FactKey::character(2)] {
        let erasure = Some(Erasure {
            first: 0,
            before: LOGIN + 2,
        });
        facts.merge(Fact {
            key: Some(key),
            version: LOGIN + 1,
            expires_us: LOGIN + TOMBSTONE_US,
            erasure,
            ..Fact::default()
        });
    }
    queue.drop_erased(&facts);
    assert_eq!(write(&mut queue, 1, 2), [(0, 3, 1)]);
}

#[tokio::test]
async fn a_gateway_that_missed_a_forgotten_deletion_updates_records_but_creates_none() {
    let store = MemoryStore::default();
    super::save(&store, LOGIN, &[entry(0, 1, 1, true)])
        .await
        .unwrap();
    let expires_us = LOGIN + 5 * SECOND_US + TOMBSTONE_US;
    store
        .forget(&[Fact {
            key: Some(FactKey::character(2)),
            expires_us,
            ..Fact::default()
        }])
        .await
        .unwrap();
    super::save(
        &store,
        expires_us,
        &[entry(0, 1, 2, false), entry(0, 2, 2, false)],
    )
    .await
    .unwrap();
    assert_eq!(store.record(0, 1).await.unwrap().unwrap().sequence, 2);
    assert_eq!(store.record(0, 2).await.unwrap(), None);
}
