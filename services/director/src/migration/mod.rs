//! Brings a store of format 1 up to date, once, before a director serves anything.
//!
//! Each value says its own format, and is replaced only if nothing later has been written. So a migration may be
//! interrupted, repeated, or run by several directors at once.

mod convert;
mod format1;
mod gate;
mod history;
mod search;
mod survey;
#[cfg(test)]
mod tests;

pub(crate) use gate::{Gate, NEED};

use crate::Definition;
use anyhow::{Context, bail, ensure};
use history::History;
use std::time::Duration;
use survey::Survey;
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::{Birth, Fact, Fixture, Instance, Record};
use throng_rpc::stored::{self, FORMAT_VERSION, Unreadable};
use throng_store::{Bookmark, Checkpoint, FACTS_PER_PAGE, Store, StoreError};

/// The second pass should find nothing. It finds something if a failover has lost writes of the first.
const MAX_PASSES: usize = 4;

async fn migrate(store: &dyn Store, definition: &Definition) -> anyhow::Result<()> {
    let current = u32::from(FORMAT_VERSION);
    if let Some(format) = store.format().await? {
        ensure!(
            format == current,
            "it has format {format}, and this build reads format {current}; run the version that wrote it"
        );
        return Ok(());
    }
    let survey = Survey::of(store).await?;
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
            facts,
            unreadable,
        } = pass?;
        if records + facts == 0 {
            for (value, error) in unreadable {
                tracing::error!(value, %error, "a stored value cannot be migrated, and is left as it is");
            }
            return Ok(store.mark_format(current).await?);
        }
        tracing::info!(records, facts, "migrated stored values");
    }
    bail!("values of format 1 keep appearing; stop all services of the former version")
}

#[derive(Default)]
struct Pass {
    records: usize,
    facts: usize,
    unreadable: Vec<(String, Unreadable)>,
}

/// Records go first, since they are read with the help of births that are still of format 1.
async fn rewrite(store: &dyn Store, history: &mut History) -> Result<Pass, StoreError> {
    let mut pass = Pass::default();
    let mut cursor = 0;
    loop {
        let page = store.records(cursor).await?;
        pass.unreadable.extend(
            page.unreadable
                .into_iter()
                .map(|key| (key, Unreadable::Corrupt)),
        );
        let mut checkpoints = Vec::new();
        for record in page.records {
            match migrated_record(&record, history) {
                Ok(migrated) => checkpoints.extend(migrated.map(|record| Checkpoint {
                    record,
                    is_playing: false,
                })),
                Err(error) => {
                    let value = format!(
                        "character {} of world {}",
                        record.character,
                        record.zone().world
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
    let mut facts = Vec::new();
    for fact in all_facts(store).await? {
        match migrated_body(&fact, history) {
            Ok(None) => {}
            // A fact replaces only one of lower rank.
            Ok(body) => facts.push(Fact {
                version: fact.version + 1,
                body,
                ..fact
            }),
            Err(error) => pass.unreadable.push((format!("{:?}", fact.key()), error)),
        }
    }
    store.merge(&facts).await?;
    pass.facts = facts.len();
    Ok(pass)
}

/// None if it is not of format 1.
fn migrated_record(record: &Record, history: &mut History) -> Result<Option<Record>, Unreadable> {
    let Some(old) = format1::decode::<format1::Record>(&record.state)? else {
        return Ok(None);
    };
    let profile = history.profile_in_record(record.character, &old);
    let names = history.names_in_record(&old);
    let state = stored::encode(&convert::record(old, profile, names)).into();
    Ok(Some(Record {
        state,
        ..record.clone()
    }))
}

/// None if it stays as it is.
fn migrated_body(fact: &Fact, history: &mut History) -> Result<Option<Body>, Unreadable> {
    Ok(match &fact.body {
        Some(Body::Instance(Instance {
            level_hash,
            level: None,
        })) => history
            .level_of_world(fact.key().world, *level_hash)
            .map(|name| {
                Body::Instance(Instance {
                    level_hash: *level_hash,
                    level: Some(name),
                })
            }),
        Some(Body::Fixture(fixture)) => format1::decode(&fixture.object)?.map(|old| {
            Body::Fixture(Fixture {
                object: stored::encode(&convert::object(old)).into(),
                ..Fixture::default()
            })
        }),
        Some(Body::Birth(birth)) => {
            format1::decode::<format1::Arrival>(&birth.arrival)?.map(|old| {
                let profile = history.profile_in_birth(fact.key().id, birth.login, old.profile);
                Body::Birth(Birth {
                    arrival: stored::encode(&convert::arrival(old, profile)).into(),
                    ..birth.clone()
                })
            })
        }
        _ => None,
    })
}

async fn all_facts(store: &dyn Store) -> Result<Vec<Fact>, StoreError> {
    let mut facts = Vec::new();
    let mut bookmark = Bookmark::default();
    loop {
        let (page, next) = store.facts(bookmark).await?;
        let is_last = page.len() < FACTS_PER_PAGE;
        facts.extend(page);
        if is_last {
            return Ok(facts);
        }
        bookmark = next;
    }
}
