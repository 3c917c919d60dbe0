//! Private copies of the rows that every thread wants all the time.
//!
//! A row that two cores both write travels between their caches at each use, which for the top of
//! the Huffman tree costs more than the arithmetic. So each thread trains its own copy of the
//! busiest rows, and folds it into the shared row after every few uses.

use crate::kernel::{self, Row, Rows, SharedRows};

/// A row is copied if a step is more likely than this to use it.
const HOT_TRAFFIC: f64 = 0.01;
const USES_PER_MERGE: u32 = 32;
const NO_SLOT: u16 = u16::MAX;

/// A shared matrix, and which of its rows are worth copying.
pub(super) struct Layer<'a> {
    rows: SharedRows<'a>,
    width: usize,
    /// The rows to copy, and each row's place among them.
    hot: Vec<usize>,
    slots: Vec<u16>,
    /// The share of a copy's gain that the shared row takes.
    share: f32,
}

impl<'a> Layer<'a> {
    /// `traffic` is the chance that a step uses each row.
    pub fn new(rows: SharedRows<'a>, width: usize, traffic: &[f64], workers: usize) -> Self {
        let is_hot = |&row: &usize| workers > 1 && traffic[row] > HOT_TRAFFIC;
        let hot: Vec<_> = (0..traffic.len())
            .filter(is_hot)
            .take(NO_SLOT.into())
            .collect();
        let mut slots = vec![NO_SLOT; hot.last().map_or(0, |row| row + 1)];
        for (slot, &row) in (0..).zip(&hot) {
            slots[row] = slot;
        }
        let share = 1.0 / workers as f32;
        Self {
            rows,
            width,
            hot,
            slots,
            share,
        }
    }

    /// Room for one thread's copies, and for what each was at its last merge.
    pub fn scratch(&self) -> Rows {
        Rows::zeros(2 * self.hot.len(), self.width)
    }

    #[inline]
    fn slot(&self, row: usize) -> Option<usize> {
        let slot = *self.slots.get(row)?;
        (slot != NO_SLOT).then_some(slot.into())
    }
}

/// One thread's view of a [`Layer`].
pub(super) struct LayerView<'a> {
    layer: &'a Layer<'a>,
    copies: SharedRows<'a>,
    /// The uses that each copy has left before its next merge.
    uses_left: Vec<u32>,
}

impl<'a> LayerView<'a> {
    pub fn new(layer: &'a Layer<'a>, scratch: &'a mut Rows) -> Self {
        Self {
            layer,
            copies: scratch.share(),
            uses_left: vec![0; layer.hot.len()],
        }
    }

    /// The row to train: the shared one, or this thread's copy.
    #[inline]
    pub fn row(&mut self, row: usize) -> Row<'a> {
        let Some(slot) = self.layer.slot(row) else {
            return self.layer.rows.row(row);
        };
        if self.uses_left[slot] == 0 {
            self.merge(slot);
            self.uses_left[slot] = USES_PER_MERGE;
        }
        self.uses_left[slot] -= 1;
        self.copies.row(2 * slot)
    }

    /// As [`row`](Self::row), for a row that is needed soon and may have to come from memory.
    #[inline]
    pub fn fetch(&mut self, row: usize) -> Row<'a> {
        self.prefetch(row);
        self.row(row)
    }

    #[inline]
    pub fn prefetch(&self, row: usize) {
        if self.layer.slot(row).is_none() {
            self.layer.rows.row(row).prefetch();
        }
    }

    fn merge(&self, slot: usize) {
        let Layer {
            rows,
            width,
            hot,
            share,
            ..
        } = self.layer;
        let (copy, base) = (self.copies.row(2 * slot), self.copies.row(2 * slot + 1));
        kernel::merge_row(*width, [rows.row(hot[slot]), copy, base], *share);
    }
}

impl Drop for LayerView<'_> {
    fn drop(&mut self) {
        (0..self.uses_left.len()).for_each(|slot| self.merge(slot));
    }
}
