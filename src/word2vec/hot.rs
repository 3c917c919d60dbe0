//! Private copies of the rows that every thread wants all the time.
//!
//! A row that two cores both write travels between their caches at each use, which can cost more
//! than the arithmetic. So each thread trains its own copy of the busy rows, and folds what the
//! copy has gained into the shared row after a set number of uses.

use crate::kernel::{self, Row, Rows, SharedRows};

const NO_SLOT: u16 = u16::MAX;

/// How a busy row's copies are folded back.
#[derive(Clone, Copy)]
struct Merging {
    row: usize,
    /// The uses between merges.
    period: u32,
    /// The share of a copy's gain that the shared row takes.
    share: f32,
}

impl Merging {
    /// The rule for a row that a step uses with probability `traffic`, if it is worth copying.
    fn new(row: usize, traffic: f64, workers: usize) -> Option<Self> {
        let others = u32::try_from(workers - 1).ok().filter(|&others| others > 0)?;
        if traffic > super::knob("HOT", 0.02) {
            // Each copy gets to the optimum by itself, so the sum of their gains would overshoot.
            return Some(Self {
                row,
                period: super::knob("HOTP", 256.0) as u32,
                share: 1.0 / workers as f32,
            });
        }
        // Here every update counts, so all are kept, and few may be pending.
        let period = super::knob("WARMP", 16.0) as u32 / others;
        (traffic > super::knob("WARM", 5e-5) && period > 2).then_some(Self {
            row,
            period,
            share: 1.0,
        })
    }
}

/// A shared matrix, and which of its rows are worth copying.
pub(super) struct Layer<'a> {
    rows: SharedRows<'a>,
    width: usize,
    busy: Vec<Merging>,
    /// Each row's place in `busy`.
    slots: Vec<u16>,
}

impl<'a> Layer<'a> {
    /// `traffic` is the chance that a step uses each row.
    pub fn new(rows: SharedRows<'a>, width: usize, traffic: &[f64], workers: usize) -> Self {
        let rules =
            traffic.iter().enumerate().filter_map(|(row, &t)| Merging::new(row, t, workers));
        let busy: Vec<_> = rules.take(NO_SLOT.into()).collect();
        let mut slots = vec![NO_SLOT; busy.last().map_or(0, |last| last.row + 1)];
        for (slot, merging) in (0..).zip(&busy) {
            slots[merging.row] = slot;
        }
        Self { rows, width, busy, slots }
    }

    /// Room for one thread's copies, and for what each was at its last merge.
    pub fn scratch(&self) -> Rows {
        Rows::zeros(2 * self.busy.len(), self.width)
    }
}

/// One thread's view of a [`Layer`]. Dropping it folds in whatever is still pending.
pub(super) struct LayerView<'a> {
    layer: &'a Layer<'a>,
    copies: SharedRows<'a>,
    /// The uses that each copy has left before its next merge.
    uses_left: Vec<u32>,
    /// The slots whose merges wait for their shared rows to arrive in cache.
    due: Vec<usize>,
}

impl<'a> LayerView<'a> {
    pub fn new(layer: &'a Layer<'a>, scratch: &'a mut Rows) -> Self {
        let uses_left = layer.busy.iter().map(|merging| merging.period).collect();
        let view = Self { layer, copies: scratch.share(), uses_left, due: Vec::new() };
        (0..layer.busy.len()).for_each(|slot| view.merge(slot));
        view
    }

    /// The row to train, shared or copied, which starts on its way into cache.
    #[inline(always)]
    pub fn fetch(&mut self, row: usize) -> Row<'a> {
        let slot = match self.layer.slots.get(row) {
            None | Some(&NO_SLOT) => return self.layer.rows.row(row).prefetch(),
            Some(&slot) => usize::from(slot),
        };
        self.uses_left[slot] -= 1;
        if self.uses_left[slot] == 0 {
            let [shared, _, base] = self.versions(slot);
            shared.prefetch();
            base.prefetch();
            self.uses_left[slot] = self.layer.busy[slot].period;
            self.due.push(slot);
        }
        self.copies.row(slot).prefetch()
    }

    /// Makes the merges that earlier fetches found due.
    #[inline]
    pub fn settle(&mut self) {
        while let Some(slot) = self.due.pop() {
            self.merge(slot);
        }
    }

    fn merge(&self, slot: usize) {
        kernel::merge_row(self.layer.width, self.versions(slot), self.layer.busy[slot].share);
    }

    /// The shared row, this thread's copy, and what both were at the last merge.
    fn versions(&self, slot: usize) -> [Row<'a>; 3] {
        let Layer { rows, busy, .. } = self.layer;
        [rows.row(busy[slot].row), self.copies.row(slot), self.copies.row(busy.len() + slot)]
    }
}

impl Drop for LayerView<'_> {
    fn drop(&mut self) {
        (0..self.uses_left.len()).for_each(|slot| self.merge(slot));
    }
}
