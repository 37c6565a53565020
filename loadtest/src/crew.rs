//! The threads that run a generator's bots.

use crate::Options;
use crate::ids::BotIds;
use crate::tally::{Measures, Roll, Tally};
use crate::traces::Sampling;
use crate::trail::Trails;
use crate::wires::Detours;
use crate::worker::{Command, Recruit, Shared, Worker};
use anyhow::anyhow;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Instant;
use throng_movement::World;

pub(crate) struct Crew {
    pub(crate) shared: Arc<Shared>,
    commands: Vec<mpsc::Sender<Command>>,
    tallies: Vec<Arc<Mutex<Tally>>>,
    threads: Vec<JoinHandle<anyhow::Result<()>>>,
}

impl Crew {
    pub(crate) fn start(options: &Options, world: Arc<World>) -> anyhow::Result<Self> {
        let share = if options.tracer.is_exporting() {
            options.traced_share
        } else {
            0.0
        };
        let sampling = Sampling {
            tracer: options.tracer.clone(),
            share,
            epoch_us: throng_runtime::now_us(),
        };
        let (started, trails) = (
            Instant::now(),
            Trails::new(options.first_character, options.plan.peak()),
        );
        let ids = BotIds::new(options.first_character, options.plan.peak());
        let (commands, tallies, threads) = Default::default();
        let mut crew = Self {
            shared: Arc::new(Shared {
                world,
                ids,
                trails,
                started,
                sampling,
            }),
            commands,
            tallies,
            threads,
        };
        for index in 0..options.threads.get() as u64 {
            let worker = Worker::new(crew.shared.clone(), options.plan.seed ^ index);
            let ((sender, commands), tally) = (mpsc::channel(), Arc::<Mutex<Tally>>::default());
            crew.commands.push(sender);
            crew.tallies.push(tally.clone());
            crew.threads.push(
                thread::Builder::new()
                    .name("bots".into())
                    .spawn(move || worker.run(&commands, &tally))?,
            );
        }
        Ok(crew)
    }

    /// Returns what puts a recruit, or nobody, in the place of this generator's `nth` bot.
    pub(crate) fn seat(&self, nth: usize, turn: u32) -> impl FnOnce(Option<Box<Recruit>>) + use<> {
        let (commands, seat) = (
            self.commands[nth % self.commands.len()].clone(),
            nth / self.commands.len(),
        );
        // A thread that has stopped says why when it is joined.
        move |recruit| {
            _ = commands.send(Command::Seat {
                seat,
                turn,
                recruit,
            })
        }
    }

    pub(crate) fn detour(&self, detours: &Detours) {
        self.commands
            .iter()
            .for_each(|commands| _ = commands.send(Command::Detour(detours.clone())));
    }

    fn tallies(&self) -> impl Iterator<Item = MutexGuard<'_, Tally>> {
        self.tallies
            .iter()
            .map(|tally| tally.lock().expect("no holder panics"))
    }

    pub(crate) fn refuse(&self, label: &str, cause: String) {
        self.tallies()
            .next()
            .expect("there is a thread")
            .roll
            .refuse(label, cause);
    }

    pub(crate) fn roll(&self) -> Roll {
        let mut total = Roll::default();
        self.tallies().for_each(|tally| total.add(&tally.roll));
        total
    }

    /// What each thread has measured since the last call.
    pub(crate) fn take_measures(&self) -> Vec<Measures> {
        self.tallies()
            .map(|mut tally| std::mem::take(&mut tally.measures))
            .collect()
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.threads.iter().any(JoinHandle::is_finished)
    }

    /// Logs every bot out.
    pub(crate) fn finish(&mut self) -> anyhow::Result<()> {
        self.commands
            .iter()
            .for_each(|commands| _ = commands.send(Command::Finish));
        self.threads
            .drain(..)
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a bot panicked"))?)
    }
}
