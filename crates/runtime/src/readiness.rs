//! What a service is waiting for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

/// A service is ready when it waits for nothing. Changes are logged, once each.
#[derive(Clone)]
pub struct Readiness {
    service: &'static str,
    waits: Arc<Mutex<BTreeMap<&'static str, String>>>,
}

impl Readiness {
    /// Starts out waiting for each of `needs`, silently.
    pub fn new(service: &'static str, needs: &[&'static str]) -> Self {
        let waits = needs.iter().map(|&need| (need, "starting".to_owned())).collect();
        Self { service, waits: Arc::new(Mutex::new(waits)) }
    }

    fn waits(&self) -> MutexGuard<'_, BTreeMap<&'static str, String>> {
        self.waits.lock().expect("no holder panics")
    }

    pub fn wait_for(&self, need: &'static str, cause: impl ToString) {
        let cause = cause.to_string();
        if self.waits().insert(need, cause.clone()).as_ref() != Some(&cause) {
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

    /// One line for each thing that it waits for.
    pub fn explain(&self) -> String {
        self.waits().iter().map(|(need, cause)| format!("{} is waiting for {need}: {cause}\n", self.service)).collect()
    }
}
