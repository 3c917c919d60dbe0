//! Batches of sparse rows, each with the columns that it uses, so that a step can leave the rest.

use rayon::prelude::*;

use crate::matrix::{Block, Pass, Reader};

/// The entries that a thread reads at a time, and the runs of that length that it reads ahead.
const RUN_ENTRIES: usize = 1 << 14;
const RUNS: usize = 8;

/// Takes a batch as a block, its rows and its columns.
type Visit<'a> = dyn FnMut(&Block, &[usize], &[usize]) + Send + 'a;

/// Shows `visit` each of the `batches` of rows in turn.
///
/// Only the steps must be taken in order, so other threads gather the coming rows meanwhile.
pub(super) fn for_each_batch(
    pass: Pass,
    (batches, entries_per_batch): (&[&[usize]], usize),
    visit: &mut Visit,
) {
    let length = RUN_ENTRIES.div_ceil(entries_per_batch);
    let [mut ready, mut coming] = [(); 2].map(|()| [(); RUNS].map(|()| Run::default()));
    if batches.len() <= length {
        ready[0].read(pass, batches);
        return ready[0].show(pass, batches, visit);
    }
    rayon::scope(|_| {
        let mut read: &[&[usize]] = &[];
        for unread in batches.chunks(RUNS * length).chain([read]) {
            let show = |(run, own): (&Run, _)| run.show(pass, own, visit);
            let runs = coming.par_iter_mut().zip(unread.par_chunks(length)).with_max_len(1);
            rayon::join(
                || ready.iter().zip(read.chunks(length)).for_each(show),
                || runs.for_each(|(run, own)| run.read(pass, own)),
            );
            std::mem::swap(&mut ready, &mut coming);
            read = unread;
        }
    });
}

/// Some batches, side by side in memory.
#[derive(Default)]
struct Run {
    reader: Reader<f64>,
    columns: Vec<usize>,
    /// Where the columns of each batch end.
    ends: Vec<usize>,
    is_listed: Vec<bool>,
}

impl Run {
    fn read(&mut self, pass: Pass, batches: &[&[usize]]) {
        let rows = batches.concat();
        let block = pass.select(Some(&rows)).whole(&mut self.reader);
        self.is_listed.resize(block.columns(), false);
        self.columns.resize(self.columns.len().max(block.stored().len()), 0);
        self.ends.clear();
        let (listed, is_listed) = (&mut self.columns[..], &mut self.is_listed[..]);
        let (mut first, mut count) = (0, 0);
        for batch in batches {
            let start = count;
            for &j in block.sparse_columns(first..first + batch.len()) {
                // Whether a column is new cannot be predicted, so this takes no branch on it.
                listed[count] = j;
                count += usize::from(!std::mem::replace(&mut is_listed[j], true));
            }
            listed[start..count].iter().for_each(|&j| is_listed[j] = false);
            self.ends.push(count);
            first += batch.len();
        }
    }

    fn show(&self, pass: Pass, batches: &[&[usize]], visit: &mut Visit) {
        let (mut first, mut start) = (0, 0);
        for (rows, &end) in batches.iter().zip(&self.ends) {
            let block = self.reader.gathered(first..first + rows.len(), pass.columns());
            visit(&block, rows, &self.columns[start..end]);
            (first, start) = (first + rows.len(), end);
        }
    }
}
