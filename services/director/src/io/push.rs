//! Carries a `PushLevel` call: receives the level, checks and stores it, stages it, and reports its
//! progress.

use super::director::{Director, unavailable};
use crate::api::{Push, check_push};
use crate::level::Level;
use crate::timing::UPLOAD_SILENCE_TIMEOUT;
use bytes::Bytes;
use throng_domain::{Duration, LevelVersion};
use throng_movement::{LevelData, WorldError};
use throng_rpc::v1::{PushLevelRequest, PushLevelResponse, PushStage};
use throng_runtime::{in_background, now};
use throng_store::StoreError;
use tokio::sync::mpsc;
use tonic::{Status, Streaming};

/// How many levels may be arriving or being checked at once. Each takes several times its size.
pub(super) const MAX_UPLOADS: usize = 4;

pub(super) type Progress = mpsc::Sender<Result<PushLevelResponse, Status>>;

async fn next(requests: &mut Streaming<PushLevelRequest>) -> Result<PushLevelRequest, Status> {
    let request = tokio::time::timeout(UPLOAD_SILENCE_TIMEOUT, requests.message()).await;
    let request = request.or(Err(Status::deadline_exceeded(
        "the level has stopped arriving",
    )))?;
    request?.ok_or_else(|| {
        Status::invalid_argument("the stream has ended before all of baked_level_bytes came")
    })
}

async fn receive_level(
    first: &PushLevelRequest,
    requests: &mut Streaming<PushLevelRequest>,
) -> Result<Vec<u8>, Status> {
    let mut baked = first.chunk.to_vec();
    while (baked.len() as u64) < first.baked_level_bytes {
        baked.extend_from_slice(&next(requests).await?.chunk);
    }
    if baked.len() as u64 > first.baked_level_bytes {
        return Err(Status::invalid_argument(
            "the chunks are longer than baked_level_bytes",
        ));
    }
    Ok(baked)
}

impl Director {
    pub(super) async fn push(self, requests: Streaming<PushLevelRequest>, progress: Progress) {
        let outcome = match self.check_and_stage(requests, &progress).await {
            Ok(push) => {
                let outcome = tokio::select! {
                    outcome = self.report(&push, &progress) => outcome,
                    () = progress.closed() => Ok(()),
                };
                self.with_game(|game| game.withdraw(now(), &push));
                outcome
            }
            Err(status) => Err(status),
        };
        if let Err(status) = outcome {
            _ = progress.send(Err(status)).await;
        }
    }

    async fn check_and_stage(
        &self,
        mut requests: Streaming<PushLevelRequest>,
        progress: &Progress,
    ) -> Result<Push, Status> {
        let _permit = self.uploads.try_acquire().map_err(|_| {
            Status::resource_exhausted(format!("{MAX_UPLOADS} levels are being pushed already"))
        })?;
        let first = next(&mut requests).await?;
        let (name, players_wait) = check_push(&first)?;
        let baked = receive_level(&first, &mut requests).await?;
        let checking = PushLevelResponse {
            stage: PushStage::Checking.into(),
            ..PushLevelResponse::default()
        };
        _ = progress.try_send(Ok(checking));
        let level = self.make_level(name, &first, baked).await?;
        for (hash, bytes) in level.parts() {
            let saved = self.store.save_level_part(hash, bytes).await;
            saved.map_err(unavailable)?;
        }
        if progress.is_closed() {
            return Err(Status::cancelled("the caller has gone"));
        }
        self.stage(&level, players_wait).await
    }

    /// The parts of the version of a level that has this `hash`, or else of its current one.
    async fn stored_parts(
        &self,
        name: &str,
        hash: Option<u64>,
    ) -> Result<(LevelVersion, [Bytes; 2]), Status> {
        self.catch_up().await;
        let version = self.with_game(|game| game.stored_version(name, hash))?;
        match self.read_parts(version).await {
            Ok(parts) => Ok((version, parts)),
            Err(StoreError::MissingPart(_)) => Err(Status::failed_precondition(
                "the store has lost that version of the level; push its file",
            )),
            Err(error) => Err(unavailable(error)),
        }
    }

    async fn make_level(
        &self,
        name: String,
        request: &PushLevelRequest,
        baked: Vec<u8>,
    ) -> Result<Level, Status> {
        let modes = self.levels.modes.clone();
        let made = if request.hash.is_some() {
            let (version, parts) = self.stored_parts(&name, request.hash).await?;
            in_background(move || Level::from_parts(&name, version, parts, &modes)).await
        } else if request.settings_only {
            let (_, parts) = self.stored_parts(&name, None).await?;
            in_background(move || {
                Level::with_rules_of(&name, parts, LevelData::from_baked(&baked)?, &modes)
            })
            .await
        } else {
            in_background(move || {
                let data = LevelData::from_baked(&baked)?;
                drop(baked);
                Level::new(&name, data, &modes)
            })
            .await
        };
        made.map_err(|error: WorldError| Status::invalid_argument(error.to_string()))
    }

    async fn stage(&self, level: &Level, players_wait: Duration) -> Result<Push, Status> {
        self.until_all_have_reported().await;
        let mut parts = self.levels.parts.lock().await;
        let mut sync = self.sync.lock().await;
        self.read_registry(&mut sync).await.map_err(unavailable)?;
        let (entry, push) = self
            .with_game(|game| game.push_level(now(), &level.name, level.version, players_wait))?;
        let entries = vec![entry];
        self.store.merge(&entries).await.map_err(unavailable)?;
        for (hash, bytes) in level.parts() {
            parts.hold(hash, bytes);
        }
        self.with_game(|game| {
            game.learn(now(), entries);
            game.add_level(now(), level);
        });
        Ok(push)
    }

    /// Sends each change of the push's progress, until it is done.
    async fn report(&self, push: &Push, progress: &Progress) -> Result<(), Status> {
        let mut sent = PushLevelResponse::default();
        while sent.stage() != PushStage::Done {
            if sent.stage() == PushStage::Announced {
                let time_us = sent.time_us.saturating_sub(now().as_micros());
                tokio::time::sleep(Duration::from_micros(time_us)).await;
            }
            let news = self.until(|game| match game.follow_push(now(), push) {
                Ok(response) if response == sent => None,
                news => Some(news),
            });
            sent = news.await?;
            _ = progress.send(Ok(sent)).await;
        }
        Ok(())
    }
}
