//! Adds up weights by pair of words, in bounded memory.
//!
//! Words fall into groups by their number, and pairs into a cell for each two groups. Threads
//! gather a small buffer per cell and spill it when full. Then the cells are added up one by one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::corpus::Corpus;
use crate::error::Result;
use crate::file::{Run, Spool};

/// The rows of two groups of this size fit in cache together.
const GROUP_WORDS: usize = if cfg!(test) { 4 } else { 2048 };
const MAX_GROUPS: usize = 32;
/// The pairs that a thread holds for each cell: 64 MB in all at most.
const BUFFER_PAIRS: usize = if cfg!(test) { 8 } else { 4096 };

/// Weights are whole numbers so that their sum does not depend on the order of adding.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Pair {
    pub words: [u32; 2],
    pub weight: u64,
}

/// One thread's buffers, and the runs that each cell has spilled.
pub(crate) struct PairCounter<'a> {
    groups: usize,
    cells: Vec<(Vec<Pair>, Vec<Run>)>,
    spool: &'a Spool<Pair>,
}

impl PairCounter<'_> {
    #[inline]
    pub fn add(&mut self, words: [u32; 2], weight: u64) -> Result<()> {
        let [first, second] = words.map(|word| word as usize & (self.groups - 1));
        let (buffer, runs) = &mut self.cells[first * self.groups + second];
        buffer.push(Pair { words, weight });
        if buffer.len() == BUFFER_PAIRS {
            add_up(buffer);
            if buffer.len() > BUFFER_PAIRS / 2 {
                runs.push(self.spool.append(buffer)?);
                buffer.clear();
            }
        }
        Ok(())
    }
}

/// Has `find` list the pairs in each chunk of `corpus`, as numbers below `words`, and gives `take`
/// the distinct pairs of each cell, sorted. The results do not depend on the number of threads.
pub(crate) fn count_pairs<T: Send>(
    corpus: &Corpus,
    words: usize,
    find: impl Fn(&[u32], &mut PairCounter) -> Result<()> + Sync,
    take: impl Fn(Vec<Pair>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let groups = words.div_ceil(GROUP_WORDS).next_power_of_two().min(MAX_GROUPS);
    let (spool, next) = (&Spool::new(), AtomicUsize::new(0));
    let gather = |_| {
        let cells = vec![Default::default(); groups * groups];
        let (mut counter, mut numbers) = (PairCounter { groups, cells, spool }, Vec::new());
        while let chunk = next.fetch_add(1, Relaxed)
            && chunk < corpus.chunks()
        {
            corpus.read_chunk(chunk, &mut numbers)?;
            find(&numbers, &mut counter)?;
        }
        Ok(counter.cells)
    };
    let workers = rayon::current_num_threads().min(corpus.chunks());
    let gathered: Vec<_> = (0..workers).into_par_iter().map(gather).collect::<Result<_>>()?;

    let finish = |cell: usize| {
        let (mut pairs, mut distinct) = (Vec::new(), BUFFER_PAIRS * 32);
        for (buffer, runs) in gathered.iter().map(|cells| &cells[cell]) {
            pairs.extend(buffer);
            for run in runs {
                spool.read(run, &mut pairs)?;
                if pairs.len() > 2 * distinct {
                    add_up(&mut pairs);
                    distinct = distinct.max(pairs.len());
                }
            }
        }
        add_up(&mut pairs);
        take(pairs)
    };
    (0..groups * groups).into_par_iter().map(finish).collect()
}

fn add_up(pairs: &mut Vec<Pair>) {
    pairs.sort_unstable_by_key(|pair| u64::from(pair.words[0]) << 32 | u64::from(pair.words[1]));
    pairs.dedup_by(|later, first| {
        let is_same = later.words == first.words;
        if is_same {
            first.weight += later.weight;
        }
        is_same
    });
}
