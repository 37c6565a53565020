//! These tests upgrade with changed settings, with interruptions, and with a store that is in use.

use super::fixture::*;
use crate::io::migration::passes::migrate;
use throng_domain::{CharacterId, Duration, Member, ObjectId, Record, WorldId, WorldTime};
use throng_movement::{InfluenceKind, LevelData, Tunables, Vec3};
use throng_rpc::v1::CreateWorldRequest;
use throng_store::{Store, Versioned};
use tonic::Code;

#[tokio::test]
async fn profiles_and_worlds_are_right_after_a_later_change_of_the_settings() {
    let store = migrated(&unchanged()).await;
    assert_profiles_and_levels(&store, &unchanged()).await;
    let later = define(&["annex", "arena"], |level_data| {
        add_bear(level_data);
        level_data.rules.movement.gravity_m_s2 = 1.234;
        level_data.kill_height_m -= 1.0;
    });
    migrate(&store, &later).await.unwrap();
    assert_profiles_and_levels(&store, &later).await;
}

#[tokio::test]
async fn profiles_and_worlds_are_right_when_the_settings_change_with_the_upgrade() {
    let edits: [fn(&mut LevelData); 5] = [
        add_bear,
        |level_data| {
            add_bear(level_data);
            level_data
                .rules
                .profiles
                .insert("ant".into(), Tunables::default());
            level_data
                .rules
                .clips
                .insert("bend".into(), vec![Vec3::ZERO; 2]);
        },
        |level_data| {
            add_bear(level_data);
            set_everywhere(level_data, |tunables| tunables.gravity_m_s2 = 1.234);
        },
        |level_data| {
            add_bear(level_data);
            set_everywhere(level_data, |tunables| tunables.walk_speed_m_s = 7.25);
        },
        // As when an importer reads a level's files differently.
        |level_data| level_data.kill_height_m -= 1.0,
    ];
    for edit in edits {
        let definition = define(&["arena"], edit);
        let store = migrated(&definition).await;
        assert_profiles_and_levels(&store, &definition).await;
        let clip = state(&store, 0, 8, &definition.world)
            .await
            .influences()
            .last()
            .unwrap()
            .0
            .kind;
        assert_eq!(
            clip,
            InfluenceKind::Clip(definition.world.rules().clip_index("roll").unwrap())
        );
    }
}

#[tokio::test]
async fn a_world_without_a_level_says_so_and_takes_one_from_create_world() {
    let ambiguous = define(&["annex", "arena"], |level_data| {
        level_data.kill_height_m -= 1.0
    });
    let cases = [
        (ambiguous.clone(), ambiguous, "could not identify"),
        (unchanged(), define(&["annex"], |_| ()), "\"arena\""),
    ];
    for (at_upgrade, later, cause) in cases {
        let mut game = game(&migrated(&at_upgrade).await, &later).await;
        let refusal = game.world(WorldId(5)).err().unwrap();
        assert!(
            refusal.code() == Code::FailedPrecondition && refusal.message().contains(cause),
            "{refusal}"
        );

        let request = CreateWorldRequest {
            world: 5,
            level: "annex".into(),
            ..Default::default()
        };
        let (call, _) = game.create_world(WorldTime::ZERO, &request).unwrap();
        game.learn(WorldTime::ZERO, call.entries);
        assert_eq!(super::fixture::level_name(&mut game, 5), "annex");
        assert_eq!(
            (
                game.registry().npc(CharacterId(4)).unwrap().zone.world.0,
                game.registry().objects(WorldId(5), ObjectId(1)).count()
            ),
            (5, 1)
        );
        assert_eq!(
            game.create_world(WorldTime::ZERO, &request)
                .err()
                .unwrap()
                .code(),
            Code::AlreadyExists
        );
    }
}

#[tokio::test]
async fn a_migration_that_was_interrupted_anywhere_ends_the_same() {
    let definition = define(&["arena"], add_bear);
    let whole = contents(&migrated(&definition).await).await;
    for done in 0..=whole.0.len() + whole.1.len() {
        let store = old_store().await;
        save(&store, whole.0.iter().take(done).cloned()).await;
        store
            .merge(&whole.1[..done.saturating_sub(whole.0.len())])
            .await
            .unwrap();
        migrate(&store, &definition).await.unwrap();
        assert_eq!(contents(&store).await, whole, "after {done} values");
        assert_eq!(store.format().await.unwrap(), Some(2));
    }
}

#[tokio::test]
async fn two_directors_migrate_at_once() {
    let definition = unchanged();
    let store = old_store().await;
    tokio::try_join!(migrate(&store, &definition), migrate(&store, &definition)).unwrap();
    assert_eq!(
        contents(&store).await,
        contents(&migrated(&definition).await).await
    );
}

#[tokio::test]
async fn a_corrupt_record_is_left_as_it_is_and_stops_nothing() {
    let store = old_store().await;
    let corrupt = Record {
        character: CharacterId(999),
        state: vec![1, 2, 3].into(),
        ..Record::default()
    };
    save(&store, [corrupt.clone()]).await;
    migrate(&store, &unchanged()).await.unwrap();
    assert_eq!(
        store.record(WorldId(0), CharacterId(999)).await.unwrap(),
        Some(corrupt)
    );
    assert_profiles_and_levels(&store, &unchanged()).await;
}

#[tokio::test]
async fn nothing_is_touched_while_old_services_run_or_in_a_store_of_a_later_format() {
    let before = contents(&old_store().await).await;
    let in_use = old_store().await;
    in_use
        .join(&Member::default(), Duration::from_secs(3600))
        .await
        .unwrap();
    let later = old_store().await;
    later.mark_format(3).await.unwrap();
    for (store, cause) in [(in_use, "stop them all"), (later, "it has format 3")] {
        let error = migrate(&store, &unchanged()).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(contents(&store).await, before);
    }
}
