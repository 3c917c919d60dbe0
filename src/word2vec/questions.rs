//! Chooses the output rows that stand for a word.

use rand_distr::{Distribution, weighted::WeightedAliasIndex};

use super::Huffman;
use super::epochs::Random;
use super::hot::{Layer, LayerView};
use super::model::NOISE_POWER;
use crate::kernel::{self, Row, Rows, SharedRows};
use crate::loss::Class;

/// The steps that each drawn negative serves, and how many steps apart they are.
const USES: usize = 5;
const SPACING: usize = 12;

/// The output rows for one word, each with the right answer.
#[derive(Default)]
pub(super) struct Questions<'a> {
    pub rows: Vec<Row<'a>>,
    pub answers: Vec<Class>,
    /// The rows to prefetch for this step.
    pub wanted: Vec<Row<'a>>,
}

impl<'a> Questions<'a> {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.answers.clear();
        self.wanted.clear();
    }

    /// Prefetches a third of the wanted rows. All at once would fill the processor's queue of
    /// misses, and it would stand still.
    #[inline(always)]
    pub fn prefetch_third(&self, mut third: usize) {
        while let Some(row) = self.wanted.get(third) {
            row.prefetch();
            third += 3;
        }
    }

    #[inline(always)]
    fn push(&mut self, row: Row<'a>, answer: bool) {
        self.rows.push(row);
        self.answers.push(answer.into());
    }
}

/// The output side of hierarchical softmax.
pub(super) struct Tree<'a> {
    /// Each word's path in turn, as 2·node + bit. Climbing the tree would wait on memory at
    /// every level.
    branches: Vec<u32>,
    starts: Vec<usize>,
    pub layer: Layer<'a>,
}

impl<'a> Tree<'a> {
    /// `shares` is the chance that a step predicts each word.
    pub fn new(
        code: &Huffman,
        rows: SharedRows<'a>,
        width: usize,
        shares: &[f64],
        workers: usize,
    ) -> Self {
        let mut traffic = vec![0.0; code.nodes()];
        let (mut branches, mut starts) = (Vec::new(), vec![0]);
        for (word, share) in shares.iter().enumerate() {
            for branch in code.path(word) {
                traffic[branch.node] += share;
                branches.push(2 * branch.node as u32 + u32::from(branch.bit));
            }
            starts.push(branches.len());
        }
        Self { branches, starts, layer: Layer::new(rows, width, &traffic, workers) }
    }
}

/// One thread's way through a [`Tree`].
pub(super) struct Paths<'a> {
    tree: &'a Tree<'a>,
    nodes: LayerView<'a>,
    /// The path of each word of the current chunk.
    of_text: Vec<&'a [u32]>,
    steps: usize,
}

impl<'a> Paths<'a> {
    /// Counting every use of a node would cost a tenth of the time, so one in this many is counted.
    const COUNTED: u8 = 8;

    pub fn new(tree: &'a Tree<'a>, scratch: &'a mut Rows) -> Self {
        Self { tree, nodes: LayerView::new(&tree.layer, scratch), of_text: Vec::new(), steps: 0 }
    }

    /// Finds the paths of a chunk's `words`. In a loop of their own, the look-ups overlap.
    pub fn look_up(&mut self, words: &[u32]) {
        let Tree { branches, starts, .. } = self.tree;
        self.of_text.clear();
        self.of_text.extend(
            words.iter().map(|&word| &branches[starts[word as usize]..starts[word as usize + 1]]),
        );
    }

    /// Adds the questions about the word at `position` in the chunk.
    #[inline(always)]
    pub fn ask(&mut self, position: usize, questions: &mut Questions<'a>) {
        if let Some([first, .., last]) = self.of_text.get(position + 3) {
            kernel::prefetch(first);
            kernel::prefetch(last);
        }
        self.nodes.settle();
        let (path, nodes, first) = (self.of_text[position], &self.nodes, questions.rows.len());
        let mut cold = 0;
        questions.answers.extend(path.iter().map(|branch| branch % 2));
        questions.rows.extend(path.iter().map(|&branch| {
            cold += usize::from(nodes.is_cold(branch as usize / 2));
            nodes.row(branch as usize / 2)
        }));
        // A path starts at its rarest node.
        questions.wanted.extend_from_slice(&questions.rows[first..first + cold]);
        self.steps += 1;
        let mut counted = self.steps % usize::from(Self::COUNTED);
        while let Some(&branch) = path.get(counted) {
            self.nodes.count_uses(branch as usize / 2, Self::COUNTED, &mut questions.wanted);
            counted += usize::from(Self::COUNTED);
        }
    }
}

/// The output side of negative sampling.
pub(super) struct Noise<'a> {
    negatives: usize,
    distribution: WeightedAliasIndex<f32>,
    pub layer: Layer<'a>,
}

impl<'a> Noise<'a> {
    /// `shares` is the chance that a step predicts each word.
    pub fn new(
        negatives: usize,
        counts: &[u64],
        rows: SharedRows<'a>,
        width: usize,
        shares: &[f64],
        workers: usize,
    ) -> Self {
        let weights: Vec<_> = counts.iter().map(|&n| (n as f64).powf(NOISE_POWER) as f32).collect();
        let scale = negatives as f64 / weights.iter().copied().map(f64::from).sum::<f64>();
        let traffic: Vec<_> =
            weights.iter().zip(shares).map(|(&w, share)| share + scale * f64::from(w)).collect();
        let distribution =
            WeightedAliasIndex::new(weights).expect("a vocabulary has positive counts");
        Self { negatives, distribution, layer: Layer::new(rows, width, &traffic, workers) }
    }
}

/// One thread's stream of negatives.
///
/// Fetching a random row from memory costs more than training it. So each draw serves several
/// steps, far enough apart to have unrelated contexts and close enough to find it in cache. Every
/// step still sees independent draws from the noise distribution.
pub(super) struct Negatives<'a> {
    noise: &'a Noise<'a>,
    words: LayerView<'a>,
    /// The latest draws, as a ring whose length is a power of two.
    recent: Vec<(usize, Row<'a>)>,
    drawn: usize,
    /// How far back in the ring each of a step's negatives is.
    lags: Vec<usize>,
    draws_per_step: usize,
}

impl<'a> Negatives<'a> {
    pub fn new(noise: &'a Noise<'a>, scratch: &'a mut Rows) -> Self {
        let draws_per_step = noise.negatives.div_ceil(USES);
        let lag = |n| 1 + n % draws_per_step + n / draws_per_step * draws_per_step * SPACING;
        let lags = (0..noise.negatives).map(lag).collect();
        let words = LayerView::new(&noise.layer, scratch);
        Self { noise, words, recent: Vec::new(), drawn: 0, lags, draws_per_step }
    }

    #[inline]
    pub fn ask(&mut self, word: usize, random: &mut Random, questions: &mut Questions<'a>) {
        self.words.settle();
        if self.recent.is_empty() {
            let length = self.lags[self.lags.len() - 1].next_power_of_two();
            self.recent = (0..length).map(|_| self.draw(random, questions)).collect();
        }
        let row = self.words.fetch(word, &mut questions.wanted);
        questions.push(row, true);
        let wrap = self.recent.len() - 1;
        for _ in 0..self.draws_per_step {
            self.recent[self.drawn & wrap] = self.draw(random, questions);
            self.drawn += 1;
        }
        for lag in &self.lags {
            let (negative, row) = self.recent[self.drawn.wrapping_sub(*lag) & wrap];
            if negative != word {
                questions.push(row, false);
            }
        }
    }

    #[inline(always)]
    fn draw(&mut self, random: &mut Random, questions: &mut Questions<'a>) -> (usize, Row<'a>) {
        let word = self.noise.distribution.sample(random);
        (word, self.words.fetch(word, &mut questions.wanted))
    }
}
