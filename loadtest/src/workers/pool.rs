//! The pool starts the worker threads, sends them commands and collects their stats.

use super::worker::{Command, Worker};
use crate::bot::context::BotContext;
use crate::bot::player::BotSpec;
use crate::network::direct_addresses::DirectAddresses;
use crate::network::web::WebDialer;
use crate::options::Options;
use crate::stats::counters::{Measurements, SessionStats, Stats};
use anyhow::anyhow;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread::{self, JoinHandle};
use throng_movement::World;
use throng_rpc::v1::WorldInfo;

pub(crate) struct WorkerPool {
    pub(crate) context: Arc<BotContext>,
    commands: Vec<mpsc::Sender<Command>>,
    stats: Vec<Arc<Mutex<Stats>>>,
    threads: Vec<JoinHandle<anyhow::Result<()>>>,
}

impl WorkerPool {
    pub(crate) fn start(
        options: &Options,
        world: Arc<World>,
        info: &WorldInfo,
    ) -> anyhow::Result<Self> {
        let mut workers = Self {
            context: Arc::new(BotContext::new(options, world, info)),
            commands: Vec::new(),
            stats: Vec::new(),
            threads: Vec::new(),
        };
        let mut web_dialer = None;
        if let Some(transport) = options.web_transport {
            let dialer = throng_web::Dialer::new(options.threads.get())?;
            web_dialer = Some(Arc::new(WebDialer { dialer, transport }));
        }
        for index in 0..options.threads.get() as u64 {
            let seed = options.plan.seed ^ index;
            let worker = Worker::new(workers.context.clone(), seed, web_dialer.clone());
            let (sender, commands) = mpsc::channel();
            let stats = Arc::<Mutex<Stats>>::default();
            workers.commands.push(sender);
            workers.stats.push(stats.clone());
            workers.threads.push(
                thread::Builder::new()
                    .name("bots".into())
                    .spawn(move || worker.run(&commands, &stats))?,
            );
        }
        Ok(workers)
    }

    /// Returns a function that starts a bot in the slot of this generator's `nth` bot, or empties
    /// that slot. It can be moved into the task that waits for the ticket.
    pub(crate) fn slot_setter(
        &self,
        nth: usize,
        generation: u32,
    ) -> impl FnOnce(Option<Box<BotSpec>>) + use<> {
        let commands = self.commands[nth % self.commands.len()].clone();
        let slot = nth / self.commands.len();
        move |spec| {
            // A thread that has stopped says why when it is joined.
            _ = commands.send(Command::SetSlot {
                slot,
                generation,
                spec,
            });
        }
    }

    pub(crate) fn set_direct_addresses(&self, direct_addresses: &DirectAddresses) {
        for commands in &self.commands {
            _ = commands.send(Command::SetDirectAddresses(direct_addresses.clone()));
        }
    }

    fn lock_stats(&self) -> impl Iterator<Item = MutexGuard<'_, Stats>> {
        self.stats
            .iter()
            .map(|stats| stats.lock().expect("no holder panics"))
    }

    /// Counts a login that failed before it reached a worker.
    pub(crate) fn record_refusal(&self, label: &str, cause: String) {
        self.lock_stats()
            .next()
            .expect("there is a thread")
            .sessions
            .record_refusal(label, cause);
    }

    pub(crate) fn sessions(&self) -> SessionStats {
        let mut total = SessionStats::default();
        for stats in self.lock_stats() {
            total.add(&stats.sessions);
        }
        total
    }

    /// What each thread has measured since the last call.
    pub(crate) fn take_measurements(&self) -> Vec<Measurements> {
        self.lock_stats()
            .map(|mut stats| std::mem::take(&mut stats.measurements))
            .collect()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.threads.iter().any(JoinHandle::is_finished)
    }

    /// Logs every bot out.
    pub(crate) fn finish(&mut self) -> anyhow::Result<()> {
        for commands in &self.commands {
            _ = commands.send(Command::Finish);
        }
        for thread in self.threads.drain(..) {
            thread.join().map_err(|_| anyhow!("a bot panicked"))??;
        }
        Ok(())
    }
}
