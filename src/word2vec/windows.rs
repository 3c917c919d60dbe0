//! Turns a chunk of text into the windows to train on.

use rand::{Rng, RngExt};

use super::corpus::{Corpus, SENTENCE_END, Words};
use super::epochs::Random;
use super::vocabulary::rows_of;

/// Drops the words that have no row, and thins out the frequent ones.
pub(super) struct Subsampler {
    /// For each word number, its row, and its chance of being kept in units of 2⁻³¹.
    entries: Vec<(u32, u32)>,
}

const CERTAIN: f64 = (1u32 << 31) as f64;

impl Subsampler {
    /// A word of count c is kept with probability √(T/c) + T/c, where T = `sample` × tokens.
    pub fn new(corpus: &Corpus, words: &Words, sample: f64) -> Self {
        let rows = rows_of(corpus, words);
        let counts = || corpus.word_counts().map(|(_, count)| count as f64).zip(&rows);
        let tokens: f64 = counts().filter_map(|(count, row)| row.and(Some(count))).sum();
        let threshold = if sample > 0.0 { sample * tokens } else { f64::INFINITY };
        let entries = counts().map(|(count, row)| {
            let chance = (threshold / count).sqrt() + threshold / count;
            row.map_or((0, 0), |row| (row, (chance.min(1.0) * CERTAIN) as u32))
        });
        Self { entries: entries.collect() }
    }

    /// Each row's share of the words that are kept.
    pub fn shares(&self, corpus: &Corpus, rows: usize) -> Vec<f64> {
        let mut kept = vec![0.0; rows];
        for ((_, count), &(row, chance)) in corpus.word_counts().zip(&self.entries) {
            kept[row as usize] += count as f64 * f64::from(chance);
        }
        let total: f64 = kept.iter().sum();
        kept.iter().map(|kept| kept / total).collect()
    }
}

/// A word to predict and the stretch of text to predict it from, as positions in
/// [`Windows::rows`]. The word itself is no part of its context.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Window {
    pub center: u32,
    pub start: u32,
    pub end: u32,
}

impl Window {
    /// Lends out the context within `text`, in no order. Moving the word itself out of the way
    /// costs less than copying the others.
    #[inline(always)]
    pub fn with_context<T>(self, text: &mut [T], visit: impl FnOnce(&[T])) {
        let (center, last) = (self.center as usize, self.end as usize - 1);
        let is_inside = (self.start..self.end).contains(&self.center);
        let moved = if is_inside { center } else { last };
        text.swap(moved, last);
        visit(&text[self.start as usize..last + usize::from(!is_inside)]);
        text.swap(moved, last);
    }
}

/// The words of a chunk that were kept, and the windows on them.
#[derive(Default)]
pub(super) struct Windows {
    pub rows: Vec<u32>,
    pub list: Vec<Window>,
}

impl Windows {
    /// Gives each word a radius that is uniform on `1..=radius`. A context of more than
    /// `max_context` words is cut into even parts, each a window of its own.
    pub fn fill(
        &mut self,
        numbers: &[u32],
        subsampler: &Subsampler,
        (radius, max_context): (usize, usize),
        random: &mut Random,
    ) {
        self.rows.resize(numbers.len(), 0);
        self.list.clear();
        let radius = u32::try_from(radius).unwrap_or(u32::MAX);
        let mut last = 0;
        for sentence in numbers.split(|&number| number == SENTENCE_END) {
            let first = last;
            for &number in sentence {
                // Whether a word is kept cannot be predicted, so this takes no branch on it.
                let (row, chance) = subsampler.entries[number as usize];
                self.rows[last as usize] = row;
                last += u32::from(random.next_u32() >> 1 < chance);
            }
            for center in first..last {
                let radius = random.random_range(1..=radius);
                let start = center - radius.min(center - first);
                let end = center + 1 + radius.min(last - center - 1);
                self.push_parts(Window { center, start, end }, max_context);
            }
        }
        self.rows.truncate(last as usize);
    }

    fn push_parts(&mut self, Window { center, mut start, end }: Window, max_context: usize) {
        let mut left = end - start - 1;
        while left > 0 {
            let length = match left as usize > max_context {
                true => left.div_ceil(left.div_ceil(max_context as u32)),
                false => left,
            };
            let end = start + length + u32::from((start..start + length).contains(&center));
            self.list.push(Window { center, start, end });
            (start, left) = (end, left - length);
        }
    }
}
