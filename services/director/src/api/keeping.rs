//! Keeps the logic's timers running, and its facts the same as the store's.

use super::Api;
use std::time::Duration;
use throng_runtime::now_us;
use throng_store::{Bookmark, FACTS_PER_PAGE, StoreError};

const POLL_EVERY: Duration = Duration::from_millis(250);

/// How far the facts have been read from the store, and written to it.
#[derive(Default)]
pub(super) struct Tally {
    read: Bookmark,
    /// The last change that the store has been given.
    written: u64,
}

impl Api {
    pub(crate) async fn keep_polling(self) {
        let mut topology = self.overseer.topology.subscribe();
        loop {
            if tokio::time::timeout(POLL_EVERY, topology.changed()).await.is_ok() {
                self.with_game(|game| game.follow(&topology.borrow_and_update()));
            }
            for (world, character) in self.with_game(|game| game.poll(now_us())) {
                let api = self.clone();
                tokio::spawn(async move {
                    let checkpoint = api.store.record(world, character).await.ok().flatten();
                    api.with_game(|game| game.mourn(now_us(), character, checkpoint));
                });
            }
            self.news.send_replace(());
        }
    }

    pub(crate) async fn keep_facts(self) {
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

    /// A store that has failed, or is another, may have lost writes, and is given everything again.
    pub(super) async fn catch_up(&self, tally: &mut Tally) -> Result<(), StoreError> {
        loop {
            let (facts, read) = self.store.facts(tally.read).await.inspect_err(|_| *tally = Tally::default())?;
            let (is_last, written) =
                (facts.len() < FACTS_PER_PAGE, if read.store == tally.read.store { tally.written } else { 0 });
            *tally = Tally { read, written };
            self.with_game(|game| game.learn(now_us(), facts));
            if is_last {
                return Ok(());
            }
        }
    }

    async fn write_back(&self, tally: &mut Tally) -> Result<(), StoreError> {
        let (news, changes, expired) = self.with_game(|game| {
            let news = Vec::from_iter(game.facts().since(tally.written).map(|(fact, _)| fact.clone()));
            (news, game.facts().changes(), game.take_expired())
        });
        self.store.merge(&news).await?;
        tally.written = changes;
        self.store.forget(&expired).await
    }
}
