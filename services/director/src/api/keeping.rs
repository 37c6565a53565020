//! Keeps the logic's timers running, and its facts the same as the store's.

use super::Api;
use crate::Reading;
use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};
use throng_rpc::cluster::Fact;
use throng_runtime::now_us;
use throng_store::{Bookmark, FACTS_PER_PAGE, StoreError};

const POLL_EVERY: Duration = Duration::from_millis(250);

/// How far the facts have been read from the store, and written to it.
#[derive(Default)]
pub(super) struct Tally {
    /// The store's count of connections, when this began.
    connections: u64,
    read: Bookmark,
    /// The last change that the store has been given.
    written: u64,
    /// Facts whose records may still be stored, each with the time at which it was written.
    pub(super) unerased: VecDeque<(Instant, Fact)>,
    /// Tombstones that the store has yet to forget.
    pub(super) expired: Vec<Fact>,
}

impl Tally {
    /// Everything is read and written again.
    fn restart(&mut self, connections: u64) {
        *self = Self {
            connections,
            expired: std::mem::take(&mut self.expired),
            ..Self::default()
        };
    }

    pub(super) fn has_read(&self) -> bool {
        self.read != Bookmark::default()
    }
}

impl Api {
    pub(crate) async fn keep_polling(self) {
        let mut topology = self.overseer.topology.subscribe();
        loop {
            if tokio::time::timeout(POLL_EVERY, topology.changed())
                .await
                .is_ok()
            {
                self.with_game(|game| game.follow(&topology.borrow_and_update()));
            }
            for (world, character) in self.with_game(|game| game.poll(now_us())) {
                let api = self.clone();
                tokio::spawn(async move {
                    let checkpoint = api.store.record(world, character).await.unwrap_or_else(|error| {
                        tracing::warn!(%error, character, "reporting a lost character without its last position");
                        None
                    });
                    api.with_game(|game| game.mourn(now_us(), character, checkpoint));
                });
            }
            self.news.send_replace(());
        }
    }

    pub(crate) async fn keep_facts(self) {
        tokio::spawn(self.clone().keep_erasing());
        loop {
            let mut tally = self.tally.lock().await;
            let exchange = async {
                self.catch_up(&mut tally).await?;
                self.write_back(&mut tally).await
            };
            if let Err(error) = exchange.await {
                tracing::debug!(%error, "could not bring the facts up to date");
            }
            drop(tally);
            tokio::time::sleep(POLL_EVERY).await;
        }
    }

    /// A store that has failed, is another, or is on a new connection may have lost writes, and is given everything
    /// again. A failover fails no call: the old primary goes on answering, and then discards what it took.
    pub(super) async fn catch_up(&self, tally: &mut Tally) -> Result<(), StoreError> {
        let began_at_us = now_us();
        if self.with_game(|game| game.is_outdated(began_at_us)) {
            tally.restart(self.store.connections());
        }
        let mut keys = None;
        loop {
            let page = self.store.facts(tally.read).await;
            let connections = self.store.connections();
            let (facts, read) = page.inspect_err(|_| tally.restart(connections))?;
            if connections != tally.connections {
                tally.restart(connections);
                continue;
            }
            if read.store != tally.read.store {
                tally.restart(connections);
                keys = Some(BTreeSet::new());
            }
            tally.read = read;
            if let Some(keys) = &mut keys {
                keys.extend(facts.iter().map(Fact::key));
            }
            let is_last = facts.len() < FACTS_PER_PAGE;
            self.with_game(|game| game.learn(now_us(), facts));
            if is_last {
                break;
            }
        }
        let horizon_us = self.store.horizon_us().await?;
        let reading = Reading {
            began_at_us,
            store_began_at_us: tally.read.store,
            horizon_us,
            keys,
        };
        self.with_game(|game| game.reconcile(now_us(), reading));
        Ok(())
    }

    async fn write_back(&self, tally: &mut Tally) -> Result<(), StoreError> {
        let (news, changes) = self.with_game(|game| {
            tally.expired.extend(game.take_expired());
            let news = Vec::from_iter(
                game.facts()
                    .since(tally.written)
                    .map(|(fact, _)| fact.clone()),
            );
            (news, game.facts().changes())
        });
        self.store.merge(&news).await?;
        tally.written = changes;
        let now = Instant::now();
        tally.unerased.extend(
            news.into_iter()
                .filter(|fact| fact.erasure.is_some())
                .map(|fact| (now, fact)),
        );
        Ok(())
    }
}
