//! `migrate` rewrites a store's values in passes, until a pass finds none of format 1.
//!
//! Each value says its own format, and is replaced only if nothing later has been written. So a
//! migration may be interrupted, repeated, or run by several directors at once.

use crate::definition::Definition;
use crate::migration::{History, Survey, migrated_entry, migrated_record};
use anyhow::{Context, bail, ensure};
use std::time::Duration;
use throng_domain::Checkpoint;
use throng_domain::registry::{Bookmark, RegistryEntry};
use throng_store::{Store, StoreError};
use throng_stored::{FORMAT_VERSION, Unreadable};

/// The second pass should find nothing. It finds something if a failover has lost writes of the
/// first.
const MAX_PASSES: usize = 4;

pub(super) async fn migrate(store: &dyn Store, definition: &Definition) -> anyhow::Result<()> {
    let current = u32::from(FORMAT_VERSION);
    if let Some(format) = store.format().await? {
        ensure!(
            format == current,
            "it has format {format}, and this build reads format {current}; run the version that wrote it"
        );
        return Ok(());
    }
    let survey = survey(store).await?;
    if survey.has_old_values {
        // No service of this version is listed before a director has finished here.
        let running = store.members().await?.len();
        ensure!(
            running == 0,
            "it has format 1, and services still use it ({running}); stop them all to upgrade"
        );
        tracing::info!("migrating the store from format 1");
    }
    let levels = definition.levels.clone();
    let history = tokio::task::spawn_blocking(move || History::new(survey, &levels)).await;
    let mut history = history.context("identifying the former levels and settings")?;
    for _ in 0..MAX_PASSES {
        let pass = rewrite(store, &mut history).await;
        history.log_guesses();
        let Pass {
            records,
            entries,
            unreadable,
        } = pass?;
        if records + entries == 0 {
            for (value, error) in unreadable {
                tracing::error!(value, %error, "a stored value cannot be migrated, and is left as it is");
            }
            return Ok(store.mark_format(current).await?);
        }
        tracing::info!(records, entries, "migrated stored values");
    }
    bail!("values of format 1 keep appearing; stop all services of the former version")
}

#[derive(Default)]
struct Pass {
    records: usize,
    entries: usize,
    unreadable: Vec<(String, Unreadable)>,
}

/// Records go first, since they are read with the help of NPCs' entries that are still of format 1.
async fn rewrite(store: &dyn Store, history: &mut History) -> Result<Pass, StoreError> {
    let mut pass = Pass::default();
    let mut cursor = 0;
    loop {
        let page = store.records(cursor).await?;
        for key in page.unreadable {
            pass.unreadable.push((key, Unreadable::Corrupt));
        }
        let mut checkpoints = Vec::new();
        for record in page.records {
            match migrated_record(&record, history) {
                Ok(None) => {}
                Ok(Some(record)) => checkpoints.push(Checkpoint {
                    record,
                    is_playing: false,
                }),
                Err(error) => {
                    let value = format!(
                        "character {} of world {}",
                        record.character, record.zone.world
                    );
                    pass.unreadable.push((value, error));
                }
            }
        }
        // A record replaces one of equal rank. No session is begun, so it needs no life.
        store.save(&checkpoints, Duration::ZERO).await?;
        pass.records += checkpoints.len();
        cursor = page.cursor;
        if cursor == 0 {
            break;
        }
    }
    let mut entries = Vec::new();
    for entry in all_entries(store).await? {
        match migrated_entry(&entry, history) {
            Ok(None) => {}
            Ok(Some(migrated)) => entries.push(migrated),
            Err(error) => pass.unreadable.push((format!("{:?}", entry.key), error)),
        }
    }
    store.merge(&entries).await?;
    pass.entries = entries.len();
    Ok(pass)
}

async fn survey(store: &dyn Store) -> Result<Survey, StoreError> {
    let mut survey = Survey::default();
    for entry in all_entries(store).await? {
        survey.add_entry(&entry);
    }
    let mut cursor = 0;
    loop {
        let page = store.records(cursor).await?;
        for record in &page.records {
            survey.add_record(record);
        }
        if page.cursor == 0 {
            return Ok(survey);
        }
        cursor = page.cursor;
    }
}

pub(super) async fn all_entries(store: &dyn Store) -> Result<Vec<RegistryEntry>, StoreError> {
    let mut entries = Vec::new();
    let mut bookmark = Bookmark::default();
    loop {
        let page = store.registry_page(bookmark).await?;
        entries.extend(page.entries);
        if page.is_last {
            return Ok(entries);
        }
        bookmark = page.bookmark;
    }
}
