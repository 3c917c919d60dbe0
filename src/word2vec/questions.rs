//! Chooses the output rows that stand for a word.

use rand_distr::{Distribution, weighted::WeightedAliasIndex};

use super::Huffman;
use super::epochs::Random;
use super::hot::{Layer, LayerView, Wanted};
use super::model::NOISE_POWER;
use crate::kernel::{self, Row, Rows, SharedRows};
use crate::loss::Class;

/// The output rows for one word, each with the right answer.
#[derive(Default)]
pub(super) struct Questions<'a> {
    pub rows: Vec<Row<'a>>,
    pub answers: Vec<Class>,
    pub wanted: Wanted<'a>,
}

impl<'a> Questions<'a> {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.answers.clear();
        self.wanted.clear();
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

    #[inline(always)]
    fn path(&self, word: usize) -> &[u32] {
        &self.branches[self.starts[word]..self.starts[word + 1]]
    }
}

/// One thread's way through a [`Tree`].
pub(super) struct Paths<'a> {
    tree: &'a Tree<'a>,
    nodes: LayerView<'a>,
}

impl<'a> Paths<'a> {
    pub fn new(tree: &'a Tree<'a>, scratch: &'a mut Rows) -> Self {
        Self { tree, nodes: LayerView::new(&tree.layer, scratch) }
    }

    /// Starts fetching the path of a word that will be asked about.
    #[inline]
    pub fn expect(&self, word: usize) {
        if let [first, .., last] = self.tree.path(word) {
            kernel::prefetch(first);
            kernel::prefetch(last);
        }
    }

    #[inline]
    pub fn ask(&mut self, word: usize, questions: &mut Questions<'a>) {
        self.nodes.settle();
        let path = self.tree.path(word);
        questions.answers.extend(path.iter().map(|branch| branch % 2));
        questions.rows.extend(path.iter().map(
            #[inline(always)]
            |&branch| self.nodes.fetch(branch as usize / 2, &mut questions.wanted),
        ));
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
        let scale = negatives.div_ceil(super::knob("USES", 5.0) as usize) as f64
            / weights.iter().copied().map(f64::from).sum::<f64>();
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
        let draws_per_step = noise.negatives.div_ceil(super::knob("USES", 5.0) as usize);
        let spacing = super::knob("SPACE", 12.0) as usize;
        let lag = |n| 1 + n % draws_per_step + n / draws_per_step * draws_per_step * spacing;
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
