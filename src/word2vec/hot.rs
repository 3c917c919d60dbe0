//! Private copies of the rows that every thread wants all the time.
//!
//! A row that two cores both write travels between their caches at each use, which can cost more
//! than the arithmetic. So each thread trains its own copy of the busy rows, and folds what the
//! copy has gained into the shared row after a set number of uses.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::kernel::{self, Row, Rows, SharedRows};

/// Rows that steps use more often than this are copied, and the busiest of them are averaged.
const WARM: f64 = 2e-4;
const HOT: f64 = 0.02;
/// The most updates of a warm row that one thread does not see yet.
const PENDING: usize = 24;
/// A row that steps use more often than this stays in cache, and is not worth prefetching.
const RESIDENT: f64 = 2e-3;

/// How a busy row's copies are folded back.
#[derive(Clone, Copy)]
struct Merging {
    /// The uses between merges.
    period: u8,
    /// The share of a copy's gain that the shared row takes.
    share: f32,
}

impl Merging {
    /// The rule for a row that a step uses with probability `traffic`.
    fn new(traffic: f64, workers: usize) -> Self {
        if traffic > HOT {
            // Each copy gets to the optimum by itself, so the sum of their gains would overshoot.
            return Self { period: u8::MAX, share: 1.0 / workers as f32 };
        }
        // Here every update counts, so all are kept, and few may be pending.
        Self { period: (PENDING / (workers - 1)).max(1) as u8, share: 1.0 }
    }

    /// The least traffic for which a copy pays.
    fn threshold(workers: usize) -> f64 {
        match workers {
            1 => f64::INFINITY,
            2..=6 => WARM,
            _ => HOT,
        }
    }
}

/// A shared matrix, and which of its rows are worth copying.
pub(super) struct Layer<'a> {
    rows: SharedRows<'a>,
    width: usize,
    copied: Range<usize>,
    rules: Vec<Merging>,
    resident: Range<usize>,
}

impl<'a> Layer<'a> {
    /// `traffic` is the chance that a step uses each row.
    pub fn new(rows: SharedRows<'a>, width: usize, traffic: &[f64], workers: usize) -> Self {
        let copied = busiest(traffic, Merging::threshold(workers));
        let rules = traffic[copied.clone()].iter().map(|&traffic| Merging::new(traffic, workers));
        Self { rows, width, copied, rules: rules.collect(), resident: busiest(traffic, RESIDENT) }
    }

    /// Room for one thread's copies, and for what each was at its last merge.
    pub fn scratch(&self) -> Rows {
        Rows::zeros(2 * self.copied.len(), self.width)
    }
}

/// The run with the most traffic among those as long as the number of rows above `threshold`.
/// Words and nodes both come in order of frequency, so it is those rows, and needs no look-up.
fn busiest(traffic: &[f64], threshold: f64) -> Range<usize> {
    let length = traffic.iter().filter(|&&traffic| traffic > threshold).count();
    let (mut best, mut gain) = ((0.0, 0), 0.0);
    for (first, (leaving, entering)) in (1..).zip(traffic.iter().zip(&traffic[length..])) {
        gain += entering - leaving;
        if gain > best.0 {
            best = (gain, first);
        }
    }
    best.1..best.1 + length
}

/// One thread's view of a [`Layer`]. Dropping it folds in whatever is still pending.
pub(super) struct LayerView<'a> {
    layer: &'a Layer<'a>,
    copies: SharedRows<'a>,
    /// The uses that each copy has left before its next merge.
    uses_left: Vec<u8>,
    /// The copies whose merges wait for their shared rows to arrive in cache.
    due: Vec<usize>,
}

impl<'a> LayerView<'a> {
    pub fn new(layer: &'a Layer<'a>, scratch: &'a mut Rows) -> Self {
        let uses_left = layer.rules.iter().map(|merging| merging.period).collect();
        let view = Self { layer, copies: scratch.share(), uses_left, due: Vec::new() };
        (0..layer.rules.len()).for_each(|slot| view.merge(slot));
        view
    }

    /// The row to train, shared or copied.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'a> {
        let slot = row.wrapping_sub(self.layer.copied.start);
        let (rows, index) = select_unpredictable(
            slot < self.uses_left.len(),
            (self.copies, slot),
            (self.layer.rows, row),
        );
        rows.row(index)
    }

    /// Whether the row is unlikely to be in cache.
    #[inline(always)]
    pub fn is_cold(&self, row: usize) -> bool {
        let Range { start, end } = self.layer.resident;
        row.wrapping_sub(start) >= end - start
    }

    /// Counts uses of a row. If its copy is due a merge, what that will read goes into `wanted`.
    #[inline(always)]
    pub fn count_uses(&mut self, row: usize, uses: u8, wanted: &mut Vec<Row<'a>>) {
        let slot = row.wrapping_sub(self.layer.copied.start);
        let Some(left) = self.uses_left.get_mut(slot) else { return };
        *left = left.saturating_sub(uses);
        if *left == 0 {
            *left = self.layer.rules[slot].period;
            let [shared, _, base] = self.versions(slot);
            wanted.extend([shared, base]);
            self.due.push(slot);
        }
    }

    /// The row for one use, which goes into `wanted` too.
    #[inline(always)]
    pub fn fetch(&mut self, row: usize, wanted: &mut Vec<Row<'a>>) -> Row<'a> {
        self.count_uses(row, 1, wanted);
        wanted.push(self.row(row));
        self.row(row)
    }

    /// Makes the merges that earlier fetches found due.
    #[inline]
    pub fn settle(&mut self) {
        while let Some(slot) = self.due.pop() {
            self.merge(slot);
        }
    }

    fn merge(&self, slot: usize) {
        kernel::merge_row(self.layer.width, self.versions(slot), self.layer.rules[slot].share);
    }

    /// The shared row, this thread's copy, and what both were at the last merge.
    #[inline(always)]
    fn versions(&self, slot: usize) -> [Row<'a>; 3] {
        let Layer { rows, copied, .. } = self.layer;
        [rows.row(copied.start + slot), self.copies.row(slot), self.copies.row(copied.len() + slot)]
    }
}

impl Drop for LayerView<'_> {
    fn drop(&mut self) {
        (0..self.layer.rules.len()).for_each(|slot| self.merge(slot));
    }
}
