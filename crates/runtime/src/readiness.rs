//! Tracks what a service is waiting for, which its readiness probes and its logs report.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// A service is ready when it waits for nothing. Changes are logged, once each.
#[derive(Clone)]
pub struct Readiness {
    service: &'static str,
    waits: Arc<Mutex<BTreeMap<&'static str, Wait>>>,
}

struct Wait {
    cause: String,
    /// The service has had what it waits for, and carries on without it.
    is_outage: bool,
}

impl Readiness {
    /// Starts out waiting for each of `needs`, silently.
    pub fn new(service: &'static str, needs: &[&'static str]) -> Self {
        let waits = needs
            .iter()
            .map(|&need| {
                (
                    need,
                    Wait {
                        cause: "starting".to_owned(),
                        is_outage: false,
                    },
                )
            })
            .collect();
        Self {
            service,
            waits: Arc::new(Mutex::new(waits)),
        }
    }

    fn waits(&self) -> MutexGuard<'_, BTreeMap<&'static str, Wait>> {
        self.waits.lock().expect("no holder panics")
    }

    pub fn wait_for(&self, need: &'static str, cause: impl ToString) {
        self.note(need, cause.to_string(), false);
    }

    /// Like [`Self::wait_for`], but a service that has had `need` still counts as serving.
    pub fn serve_without(&self, need: &'static str, cause: impl ToString) {
        self.note(need, cause.to_string(), true);
    }

    fn note(&self, need: &'static str, cause: String, can_serve: bool) {
        let mut waits = self.waits();
        let is_outage = can_serve && waits.get(need).is_none_or(|earlier| earlier.is_outage);
        let earlier = waits.insert(
            need,
            Wait {
                cause: cause.clone(),
                is_outage,
            },
        );
        drop(waits);
        if earlier.is_none_or(|earlier| earlier.cause != cause) {
            tracing::info!(cause, "{} is waiting for {need}", self.service);
        }
    }

    pub fn has(&self, need: &'static str) {
        let mut waits = self.waits();
        if waits.remove(need).is_some() && waits.is_empty() {
            tracing::info!("{} is ready", self.service);
        }
    }

    pub fn is_ready(&self) -> bool {
        self.waits().is_empty()
    }

    /// Whether it is ready, or lacks only what it has had and can serve without.
    pub fn is_serving(&self) -> bool {
        self.waits().values().all(|wait| wait.is_outage)
    }

    /// One line for each thing that it waits for.
    pub fn explain(&self) -> String {
        let line = |(need, wait): (&&str, &Wait)| {
            format!("{} is waiting for {need}: {}\n", self.service, wait.cause)
        };
        self.waits().iter().map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_serves_without_only_what_it_has_had_and_not_while_it_drains() {
        let readiness = Readiness::new("it", &["the store"]);
        let state = || [readiness.is_ready(), readiness.is_serving()];
        readiness.serve_without("the store", "wrong password");
        assert_eq!(state(), [false, false]);
        readiness.has("the store");
        assert_eq!(state(), [true, true]);
        for cause in ["connection reset", "connection refused"] {
            readiness.serve_without("the store", cause);
            assert_eq!(state(), [false, true]);
        }
        readiness.wait_for("its players to leave", "it is stopping");
        assert_eq!(state(), [false, false]);
    }
}
