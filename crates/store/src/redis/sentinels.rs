//! `Sentinels` follows what each sentinel says about the primary.
//!
//! The library's own Sentinel client asks one sentinel after another, and only when it connects. A
//! replaced primary accepts writes for seconds more and then discards them, so here every sentinel
//! is asked all the time.

use super::server::Access;
use crate::error::StoreError;
use redis::aio::MultiplexedConnection;
use redis::{ConnectionAddr, ErrorKind, RedisResult};
use std::collections::HashMap;
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time;

/// How long writes may still go to a replaced primary, once a sentinel knows of the new one.
const ASK_EVERY: Duration = Duration::from_millis(250);
/// How long a first connection waits for the slower sentinels, in case the fastest is out of date.
const HEAR_ALL_WITHIN: Duration = Duration::from_millis(200);
/// A promotion takes a second or two.
pub(super) const FAILOVER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Primary {
    pub(super) host: String,
    pub(super) port: u16,
    /// Raised by each failover.
    config_epoch: u64,
    /// The sentinel is replacing this primary.
    is_failing_over: bool,
}

impl Primary {
    fn is_at(&self, other: &Self) -> bool {
        (&self.host, self.port) == (&other.host, other.port)
    }
}

/// A sentinel's latest answer, or why it gave none. None until it has been asked.
type Answer = Option<Result<Primary, String>>;

pub(super) struct Sentinels {
    addresses: Vec<ConnectionAddr>,
    answers: watch::Receiver<Vec<Answer>>,
    _askers: JoinSet<()>,
}

impl Sentinels {
    /// Keeps asking every sentinel until the result is dropped.
    pub(super) fn follow(
        addresses: &[ConnectionAddr],
        access: &Access,
        primary_name: &str,
    ) -> Self {
        let (sender, answers) = watch::channel(vec![None; addresses.len()]);
        let mut askers = JoinSet::new();
        for (index, address) in addresses.iter().cloned().enumerate() {
            let sender = sender.clone();
            let access = access.clone();
            let name = primary_name.to_owned();
            askers.spawn(async move {
                let mut open = None;
                loop {
                    let answer = ask(&mut open, &address, &access, &name).await;
                    sender.send_modify(|answers| answers[index] = Some(answer));
                    time::sleep(ASK_EVERY).await;
                }
            });
        }
        Self {
            addresses: addresses.to_vec(),
            answers,
            _askers: askers,
        }
    }

    pub(super) async fn primary(&self) -> Result<Primary, StoreError> {
        let all_tried = |answers: &Vec<Answer>| answers.iter().all(Option::is_some);
        let mut answers = self.answers.clone();
        _ = time::timeout(HEAR_ALL_WITHIN, answers.wait_for(all_tried)).await;
        _ = answers
            .wait_for(|answers| all_tried(answers) || newest(answers).is_some())
            .await;
        let answers = answers.borrow();
        newest(&answers).cloned().ok_or_else(|| {
            let mut causes: Vec<_> = answers
                .iter()
                .filter_map(|answer| answer.clone()?.err())
                .collect();
            causes.dedup();
            let address = self
                .addresses
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(",");
            StoreError::Redis {
                address,
                cause: format!("no sentinel names a primary: {}", causes.join("; ")),
            }
        })
    }

    /// Waits for fresh answers first, since a failover may have begun after the last.
    pub(super) async fn until_no_failover(&self) {
        time::sleep(ASK_EVERY + HEAR_ALL_WITHIN).await;
        let is_quiet =
            |answers: &Vec<Answer>| !named(answers).any(|primary| primary.is_failing_over);
        if time::timeout(FAILOVER_PATIENCE, self.answers.clone().wait_for(is_quiet))
            .await
            .is_err()
        {
            tracing::warn!("a failover of Redis has not ended, so the last writes may be lost");
        }
    }

    pub(super) fn have_replaced(&self, primary: &Primary) -> bool {
        is_replaced(primary, &self.answers.borrow())
    }
}

fn named(answers: &[Answer]) -> impl Iterator<Item = &Primary> {
    answers.iter().flatten().flatten()
}

fn newest(answers: &[Answer]) -> Option<&Primary> {
    named(answers).max_by_key(|primary| primary.config_epoch)
}

/// Neither a silent sentinel nor one that has missed a failover counts against `primary`.
fn is_replaced(primary: &Primary, answers: &[Answer]) -> bool {
    let latest_epoch = newest(answers)
        .map(|newest| newest.config_epoch)
        .filter(|&epoch| epoch >= primary.config_epoch);
    latest_epoch.is_some_and(|epoch| {
        !named(answers).any(|named| named.config_epoch == epoch && named.is_at(primary))
    })
}

async fn ask(
    open: &mut Option<MultiplexedConnection>,
    address: &ConnectionAddr,
    access: &Access,
    name: &str,
) -> Result<Primary, String> {
    let answer = async {
        let mut connection = match open.take() {
            Some(connection) => connection,
            None => access.connect(address).await?,
        };
        let primary = query(&mut connection, name).await?;
        *open = Some(connection);
        Ok(primary)
    };
    let primary = answer
        .await
        .map_err(|error| access.explain_opening(&error))?;
    primary.ok_or_else(|| format!("it watches no primary named {name:?}"))
}

async fn query(sentinel: &mut MultiplexedConnection, name: &str) -> RedisResult<Option<Primary>> {
    let ask = |question| redis::cmd("SENTINEL").arg(question).arg(name).clone();
    // The epoch is read first, so that a failover between the two cannot pair the old address with
    // the new epoch.
    let state: HashMap<String, String> = match ask("MASTER").query_async(sentinel).await {
        Err(error)
            if error
                .detail()
                .is_some_and(|detail| detail.contains("No such master")) =>
        {
            return Ok(None);
        }
        state => state?,
    };
    let config_epoch = state
        .get("config-epoch")
        .and_then(|epoch| epoch.parse().ok());
    let config_epoch = config_epoch.ok_or((
        ErrorKind::UnexpectedReturnType,
        "its answer has no config-epoch",
    ))?;
    // This address changes at the promotion. The address in `state` changes only once every replica
    // has followed.
    let address: Option<(String, u16)> =
        ask("GET-MASTER-ADDR-BY-NAME").query_async(sentinel).await?;
    let is_failing_over = state
        .get("flags")
        .is_some_and(|flags| flags.contains("failover_in_progress"));
    Ok(address.map(|(host, port)| Primary {
        host,
        port,
        config_epoch,
        is_failing_over,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_primary_is_replaced_only_by_one_that_is_at_least_as_new() {
        let primary = |port, config_epoch| Primary {
            host: "redis".into(),
            port,
            config_epoch,
            is_failing_over: false,
        };
        let cases = [
            (&[][..], false),
            (&[(1, 5), (1, 6)], false),
            (&[(2, 4), (2, 4)], false),
            (&[(1, 5), (2, 5)], false),
            (&[(2, 5)], true),
            (&[(1, 5), (2, 6), (1, 5)], true),
        ];
        for (said, expected) in cases {
            let said = said
                .iter()
                .map(|&(port, epoch)| Some(Ok(primary(port, epoch))));
            let answers: Vec<_> = said.chain([None, Some(Err("timed out".into()))]).collect();
            assert_eq!(
                is_replaced(&primary(1, 5), &answers),
                expected,
                "{answers:?}"
            );
        }
    }
}
