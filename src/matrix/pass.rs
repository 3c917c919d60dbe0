//! The one threaded pass over a matrix's rows.
//!
//! The rows are halved again and again into parts, each part is read in cache-sized blocks, and
//! the parts' results are merged back up the same tree. The tree depends on the input's shape
//! alone, so the sums are the same to the last bit on any number of threads.

use std::ops::Range;

use super::input::{Layout, with_layout};
use super::reader::{Reader, Source};
use super::{Block, Matrix, Origin};
use crate::kernel::Float;

/// Work that is worth waking a thread for, in units of one dense entry read and used.
const SMALLEST_PART: usize = 1 << 17;
const MOST_PARTS: usize = 64;
/// The cost of a sparse or picked entry, and of zeroing and merging one number of a part's result.
const SPARSE_ENTRY: usize = 4;
const STATE_ENTRY: usize = 8;

/// How to go through the rows of a matrix.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    source: Source<'a>,
    work_per_entry: usize,
    state_length: usize,
    block_rows: usize,
}

impl<'a> Pass<'a> {
    /// A pass that makes `outputs` numbers from each row.
    pub fn new(x: &'a Matrix<'a>, outputs: usize) -> Self {
        let in_place = with_layout!(x, |layout| match layout {
            Layout::Dense(view) => view.is_standard_layout(),
            Layout::Sparse(_) => true,
        });
        let block_rows = match x.is_sparse() {
            true => ((1 << 16) / outputs).clamp(1, 1024),
            // Tiles and transposition both need a run of rows, even if wide ones overflow the cache.
            false if outputs > 1 || !in_place => (4096 / x.columns().max(outputs)).clamp(64, 512),
            false => (4096 / x.columns().max(1)).clamp(8, 512) / 8 * 8,
        };
        Self {
            source: Source { x, origin: None, selection: None },
            work_per_entry: 1 + outputs / 4,
            state_length: 1,
            block_rows,
        }
    }

    /// Subtracts `origin` from every row.
    pub fn from(mut self, origin: Option<&'a Origin>) -> Self {
        self.source.origin = origin;
        self
    }

    /// Reads only these rows. Blocks then count positions in `selection`.
    pub fn select(mut self, selection: Option<&'a [usize]>) -> Self {
        self.source.selection = selection;
        self
    }

    /// Says how many numbers each part's result holds: large ones call for fewer parts.
    pub fn state_length(mut self, length: usize) -> Self {
        self.state_length = length;
        self
    }

    pub fn work_per_entry(mut self, work: usize) -> Self {
        self.work_per_entry = work;
        self
    }

    pub fn block_rows(mut self, rows: usize) -> Self {
        self.block_rows = rows;
        self
    }

    pub fn columns(&self) -> usize {
        self.source.x.columns()
    }

    /// Folds the blocks into one state.
    pub fn fold<F: Float, T: Send>(
        &self,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &Block<F>) + Sync,
        merge: impl Fn(&mut T, T) + Sync,
    ) -> T {
        let visit = |state: &mut T, block: &Block<F>, _: &mut [()]| visit(state, block);
        self.fold_into(&mut [], start, visit, merge)
    }

    /// Folds the blocks, handing each the share of `output` that belongs to its rows.
    pub fn fold_into<F: Float, T: Send, U: Send>(
        &self,
        output: &mut [U],
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &Block<F>, &mut [U]) + Sync,
        merge: impl Fn(&mut T, T) + Sync,
    ) -> T {
        let rows = self.source.rows();
        let per_row = output.len() / rows.max(1);
        let part = |range: Range<usize>, output: &mut [U]| {
            let mut state = start();
            self.read(range.clone(), |block| {
                let share = &mut output[(block.range.start - range.start) * per_row..];
                visit(&mut state, block, &mut share[..block.rows() * per_row]);
            });
            state
        };
        halve(0..rows, self.levels(), output, &part, &merge)
    }

    /// Visits the blocks in order, on this thread.
    pub fn for_each(&self, visit: impl FnMut(&Block)) {
        self.read(0..self.source.rows(), visit);
    }

    /// All the rows as one block, in a `reader` that can be used again.
    pub fn whole(self, reader: &'a mut Reader<f64>) -> Block<'a> {
        reader.read(self.source, 0..self.source.rows())
    }

    fn read<F: Float>(&self, range: Range<usize>, mut visit: impl FnMut(&Block<F>)) {
        let mut reader = Reader::default();
        for first in range.clone().step_by(self.block_rows) {
            visit(&reader.read(self.source, first..range.end.min(first + self.block_rows)));
        }
    }

    /// How many times to halve the rows.
    fn levels(&self) -> u32 {
        let (x, rows) = (self.source.x, self.source.rows());
        let entry = if x.is_sparse() || x.subset.is_some() { SPARSE_ENTRY } else { 1 };
        // A row costs a few entries' worth even when it is nearly empty.
        let per_row = (entry * x.entries() / x.rows().max(1) + 8) * self.work_per_entry;
        let work = per_row.saturating_mul(rows);
        // More parts spread over more cores but cost more to merge; the root balances the two.
        let affordable = (work / (STATE_ENTRY * self.state_length)).isqrt();
        let parts = (work / SMALLEST_PART).min(affordable).min(rows / 8);
        parts.clamp(1, MOST_PARTS).ilog2()
    }
}

fn halve<T: Send, U: Send>(
    range: Range<usize>,
    levels: u32,
    output: &mut [U],
    part: &(dyn Fn(Range<usize>, &mut [U]) -> T + Sync),
    merge: &(dyn Fn(&mut T, T) + Sync),
) -> T {
    if levels == 0 {
        return part(range, output);
    }
    let half = range.len() / 2;
    let (first, second) = output.split_at_mut(output.len() / range.len() * half);
    let middle = range.start + half;
    let (mut left, right) = rayon::join(
        || halve(range.start..middle, levels - 1, first, part, merge),
        || halve(middle..range.end, levels - 1, second, part, merge),
    );
    merge(&mut left, right);
    left
}
