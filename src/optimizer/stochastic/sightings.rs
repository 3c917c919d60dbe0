//! How often each column of sparse rows is in use.

use crate::matrix::Pass;

#[derive(Clone, Default)]
pub(super) struct Sightings {
    counts: Vec<usize>,
    rows: usize,
}

impl Sightings {
    pub fn add(&mut self, rows: Pass, columns: usize) {
        self.counts.resize(columns, 0);
        rows.for_each(|block| {
            self.rows += block.rows();
            block.for_each_entry(|_, j, _| self.counts[j] += 1);
        });
    }

    /// For each column, one over its chance to be in a batch of this `size`.
    pub fn rarities(&self, size: usize) -> Vec<f64> {
        let chance = |count| chance_in_batch(count, self.rows, size).recip();
        // Most columns are rare.
        let usual = Vec::from_iter((0..self.counts.len().min(32)).map(chance));
        self.counts
            .iter()
            .map(|&count| usual.get(count).copied().unwrap_or_else(|| chance(count)))
            .collect()
    }
}

/// The chance that `size` of `rows` rows, drawn without replacement, hold one of `count` marked ones.
fn chance_in_batch(count: usize, rows: usize, size: usize) -> f64 {
    let (draws, marked) = (size.min(count), count.max(size) as f64);
    1.0 - (0..draws).map(|drawn| (1.0 - marked / (rows - drawn) as f64).max(0.0)).product::<f64>()
}
