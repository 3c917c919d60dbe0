//! Runs lock-free workers over the chunks of some data, epoch after epoch.

use std::ops::{AddAssign, ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rand::{SeedableRng, rngs::Xoshiro256PlusPlus, seq::SliceRandom};
use rayon::prelude::*;

use crate::error::{Error, Result, require_count};
use crate::optimizer::{Progress, Report, Stop};

/// A generator whose numbers are the same in every process and on every platform.
pub(crate) type Random = Xoshiro256PlusPlus;

/// How long to train, and on how many threads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Schedule {
    pub epochs: usize,
    /// All the threads of the caller's pool, if `None`.
    pub threads: Option<usize>,
}

/// One chunk to train on.
pub(crate) struct Job {
    pub chunk: usize,
    /// The share of all the training that is done before and after it.
    pub span: Range<f64>,
    pub random: Random,
}

/// The loss met on the way, each sample's taken just before the step on it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub loss: f64,
    /// What scores of zero would have cost.
    pub untrained_loss: f64,
    /// The number of samples, or their total weight.
    pub weight: f64,
}

impl Tally {
    fn mean(&self) -> f64 {
        self.loss / self.weight
    }

    /// Gradients of the log loss are bounded, so vectors can be ruined long before they overflow.
    fn has_diverged(&self) -> bool {
        let ceiling = self.untrained_loss + self.untrained_loss.abs() + self.weight;
        !self.loss.is_finite() || self.loss > ceiling
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.loss += other.loss;
        self.untrained_loss += other.untrained_loss;
        self.weight += other.weight;
    }
}

impl Schedule {
    pub fn validate(&self) -> Result<()> {
        require_count("epochs", self.epochs)?;
        require_count("threads", self.threads.unwrap_or(1))
    }

    /// The number of threads that will work on this many chunks.
    pub fn workers(&self, chunks: usize) -> usize {
        match self.threads.unwrap_or(usize::MAX).min(chunks) {
            0 | 1 => 1,
            wanted => wanted.min(rayon::current_num_threads()),
        }
    }

    /// Each thread calls `work` once an epoch. The chunks come in a new order every time:
    /// text is often sorted by topic, and SGD would remember the last topic best.
    pub fn run(
        &self,
        chunk_lengths: &[u64],
        seed: u64,
        work: impl Fn(&Epoch) -> Result<()> + Sync,
        callback: &(dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Report> {
        // The complement keeps these numbers apart from those that initialised the vectors.
        let mut random = Random::seed_from_u64(!seed);
        let (mut history, mut objective) = (Vec::new(), f64::NAN);
        for index in 0..self.epochs {
            let epoch = Epoch::new(index, self.epochs, chunk_lengths, &mut random, callback);
            match self.workers(chunk_lengths.len()) {
                1 => work(&epoch)?,
                workers => (0..workers).into_par_iter().try_for_each(|_| work(&epoch))?,
            }
            let (tally, _) = *epoch.state();
            let stopped = epoch.stopped.load(Relaxed);
            if tally.weight == 0.0 && !stopped {
                return Err(Error::NoPairs);
            } else if tally.has_diverged() {
                return Err(epoch.divergence());
            }
            objective = tally.mean();
            if !stopped {
                history.push(objective);
            }
            let fraction = (index + 1) as f64 / self.epochs as f64;
            if stopped
                || callback(Progress::new(index + 1, objective).with_fraction(fraction)).is_break()
            {
                return Ok(Report::new(Stop::Cancelled, objective, history));
            }
        }
        Ok(Report::new(Stop::BudgetSpent, objective, history))
    }
}

/// What the threads of one epoch share.
pub(crate) struct Epoch<'a> {
    index: usize,
    /// Chunks in the order of training, each with its span and its seed.
    plan: Vec<(usize, Range<f64>, u64)>,
    next: AtomicUsize,
    /// The tally, and the number of chunks in it.
    state: Mutex<(Tally, usize)>,
    callback: Mutex<&'a (dyn Fn(Progress) -> ControlFlow<()> + Sync)>,
    stopped: AtomicBool,
}

impl<'a> Epoch<'a> {
    fn new(
        index: usize,
        epochs: usize,
        lengths: &[u64],
        random: &mut Random,
        callback: &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Self {
        let mut order: Vec<_> = (0..lengths.len()).collect();
        order.shuffle(random);
        let total = lengths.iter().sum::<u64>() as f64;
        let share = |done: u64| (index as f64 + done as f64 / total) / epochs as f64;
        let mut done = 0;
        let plan = order.into_iter().map(|chunk| {
            done += lengths[chunk];
            let span = share(done - lengths[chunk])..share(done);
            (chunk, span, rand::Rng::next_u64(random))
        });
        Self {
            index,
            plan: plan.collect(),
            next: AtomicUsize::new(0),
            state: Mutex::default(),
            callback: Mutex::new(callback),
            stopped: AtomicBool::new(false),
        }
    }

    /// Feeds `worker` chunks until there are none left.
    pub fn work(&self, mut worker: impl FnMut(Job) -> Result<Tally>) -> Result<()> {
        while !self.stopped.load(Relaxed)
            && let Some((chunk, span, seed)) = self.plan.get(self.next.fetch_add(1, Relaxed))
        {
            let job =
                Job { chunk: *chunk, span: span.clone(), random: Random::seed_from_u64(*seed) };
            let outcome = worker(job).and_then(|tally| self.record(tally));
            outcome.inspect_err(|_| self.stopped.store(true, Relaxed))?;
        }
        Ok(())
    }

    fn record(&self, tally: Tally) -> Result<()> {
        if !tally.loss.is_finite() {
            return Err(self.divergence());
        }
        let mut state = self.state();
        state.0 += tally;
        state.1 += 1;
        drop(state);
        // One thread at a time reports and the others train on, so a slow callback costs little.
        if let Ok(callback) = self.callback.try_lock() {
            let (tally, done) = *self.state();
            if done < self.plan.len() && tally.weight > 0.0 && !self.stopped.load(Relaxed) {
                let progress = Progress::new(self.index, tally.mean());
                let flow = callback(progress.with_fraction(self.plan[done].1.start));
                self.stopped.fetch_or(flow.is_break(), Relaxed);
            }
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, (Tally, usize)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn divergence(&self) -> Error {
        Error::Diverged { unit: "epoch", iteration: self.index + 1 }
    }
}
