//! One thread's steps of gradient descent, a window at a time.

use rand_distr::{Distribution, weighted::WeightedAliasIndex};

use super::epochs::{Job, Random, Tally};
use super::hot::{Layer, LayerView};
use super::model::Architecture;
use super::windows::{Subsampler, Windows};
use super::{Corpus, Huffman, WordModel};
use crate::error::Result;
use crate::kernel::{self, BlockStep, MAX_INPUTS, Row, Rows};
use crate::loss::{Class, Loss};

/// The rate ends at this share of its start, so that the last words still count.
const FINAL_RATE: f64 = 1e-4;

/// What all the threads read.
pub(super) struct Training<'a> {
    pub model: &'a WordModel,
    pub corpus: &'a Corpus,
    pub loss: &'a dyn Loss<f32, Class>,
    pub rate: f64,
    pub subsampler: Subsampler,
    pub inputs: Layer<'a>,
    pub noise: Option<Noise<'a>>,
    pub tree: Option<Tree<'a>>,
}

/// The output side of negative sampling.
pub(super) struct Noise<'a> {
    pub negatives: usize,
    pub draws: WeightedAliasIndex<f32>,
    pub layer: Layer<'a>,
}

/// The output side of hierarchical softmax.
pub(super) struct Tree<'a> {
    pub code: &'a Huffman,
    pub layer: Layer<'a>,
}

impl Training<'_> {
    pub fn worker(&self) -> impl FnMut(Job) -> Result<Tally> {
        let (mut numbers, mut windows) = (Vec::new(), Windows::default());
        let mut hidden = Rows::zeros(1, self.model.dimension);
        let mut input_copies = self.inputs.scratch();
        let mut word_copies = self
            .noise
            .as_ref()
            .map(|noise| (noise, noise.layer.scratch()));
        let mut node_copies = self.tree.as_ref().map(|tree| (tree, tree.layer.scratch()));
        let max_context = match self.model.architecture {
            Architecture::SkipGram => MAX_INPUTS,
            Architecture::CbowMean | Architecture::CbowSum => usize::MAX,
        };
        move |mut job| {
            self.corpus.read_chunk(job.chunk, &mut numbers)?;
            let reach = (self.model.window, max_context);
            windows.fill(&numbers, &self.subsampler, reach, &mut job.random);
            let chooser = Chooser {
                noise: word_copies
                    .as_mut()
                    .map(|(noise, copies)| (*noise, LayerView::new(&noise.layer, copies))),
                tree: node_copies
                    .as_mut()
                    .map(|(tree, copies)| (tree.code, LayerView::new(&tree.layer, copies))),
            };
            let inputs = LayerView::new(&self.inputs, &mut input_copies);
            Ok(self.descend(&windows, job, inputs, chooser, hidden.share().row(0)))
        }
    }

    fn descend<'a>(
        &self,
        windows: &Windows,
        Job {
            span, mut random, ..
        }: Job,
        mut inputs: LayerView<'a>,
        mut chooser: Chooser<'a>,
        hidden: Row<'a>,
    ) -> Tally {
        let WordModel {
            dimension,
            architecture,
            ..
        } = *self.model;
        let mut scorer = Scorer::new(self.loss, dimension);
        let (mut questions, mut upcoming) = (Questions::default(), Questions::default());
        let (mut context, mut fetched) = (Vec::new(), 0);
        let pace = (span.end - span.start) / windows.list.len() as f64;
        let word_at =
            |step: usize| Some(windows.rows[windows.list.get(step)?.center as usize] as usize);
        chooser.choose(word_at(0), &mut random, &mut upcoming);
        for (step, &window) in windows.list.iter().enumerate() {
            // The rows of the next step travel from memory while this one computes.
            std::mem::swap(&mut questions, &mut upcoming);
            chooser.choose(word_at(step + 1), &mut random, &mut upcoming);
            while fetched
                < windows
                    .rows
                    .len()
                    .min(window.center as usize + self.model.window.min(64) + 3)
            {
                inputs.prefetch(windows.rows[fetched] as usize);
                fetched += 1;
            }

            context.clear();
            context.extend(windows.context(window).map(|row| inputs.row(row)));
            let done = span.start + pace * step as f64;
            let rate = (self.rate * (1.0 - done).max(FINAL_RATE)) as f32;
            if architecture == Architecture::SkipGram {
                scorer.step(&context, &context, &questions, rate);
            } else {
                let scale = architecture.scale(context.len() as f32);
                kernel::combine_rows(dimension, &context, scale, hidden);
                scorer.step(&[hidden], &context, &questions, rate);
            }
        }
        scorer.finish()
    }
}

/// The output rows that stand for one word, each with the right answer.
#[derive(Default)]
struct Questions<'a> {
    rows: Vec<Row<'a>>,
    answers: Vec<Class>,
}

impl<'a> Questions<'a> {
    #[inline]
    fn push(&mut self, row: Row<'a>, answer: bool) {
        self.rows.push(row);
        self.answers.push(answer.into());
    }
}

/// Chooses the output rows of a word.
struct Chooser<'a> {
    noise: Option<(&'a Noise<'a>, LayerView<'a>)>,
    tree: Option<(&'a Huffman, LayerView<'a>)>,
}

impl<'a> Chooser<'a> {
    #[inline]
    fn choose(&mut self, word: Option<usize>, random: &mut Random, questions: &mut Questions<'a>) {
        questions.rows.clear();
        questions.answers.clear();
        let Some(word) = word else { return };
        if let Some((code, nodes)) = &mut self.tree {
            for branch in code.path(word) {
                questions.push(nodes.fetch(branch.node), branch.bit);
            }
        }
        if let Some((noise, words)) = &mut self.noise {
            questions.push(words.fetch(word), true);
            for _ in 0..noise.negatives {
                let drawn = noise.draws.sample(random);
                if drawn != word {
                    questions.push(words.fetch(drawn), false);
                }
            }
        }
    }
}

/// Scores a block, calls the loss, takes the step and keeps the tally.
struct Scorer<'a> {
    loss: &'a dyn Loss<f32, Class>,
    width: usize,
    scores: Vec<f32>,
    classes: Vec<Class>,
    gradients: Vec<f32>,
    /// Losses wait here to be added up many at a time; the first `waiting` are real.
    values: Vec<f32>,
    waiting: usize,
    scored: usize,
    tally: Tally,
}

impl<'a> Scorer<'a> {
    /// Blocks are padded to a multiple of this, since partial SIMD stores are slow.
    const PADDING: usize = 8;
    const MAX_WAITING: usize = 512;

    fn new(loss: &'a dyn Loss<f32, Class>, width: usize) -> Self {
        Self {
            loss,
            width,
            scores: Vec::new(),
            classes: Vec::new(),
            gradients: Vec::new(),
            values: Vec::new(),
            waiting: 0,
            scored: 0,
            tally: Tally::default(),
        }
    }

    #[inline]
    fn step(&mut self, inputs: &[Row], learners: &[Row], questions: &Questions, rate: f32) {
        let outputs = &questions.rows[..];
        let length = inputs.len() * outputs.len();
        let padded = length.next_multiple_of(Self::PADDING);
        if self.scores.len() < padded {
            self.scores.resize(padded, 0.0);
            self.gradients.resize(padded, 0.0);
            self.classes.resize(padded + MAX_INPUTS, 0);
            self.values.resize(padded + Self::MAX_WAITING, 0.0);
        }
        for (j, &answer) in questions.answers.iter().enumerate() {
            // A fill of fixed length is one store; the next answer overwrites the excess.
            self.classes[j * inputs.len()..][..MAX_INPUTS].fill(answer);
        }
        kernel::score_block(self.width, inputs, outputs, &mut self.scores[..length]);
        let (values, gradients) = (
            &mut self.values[self.waiting..],
            &mut self.gradients[..padded],
        );
        self.loss.evaluate(
            &self.scores[..padded],
            &self.classes[..padded],
            &mut values[..padded],
            gradients,
        );
        BlockStep {
            inputs,
            outputs,
            learners,
            gradients,
            rate,
        }
        .take(self.width);

        self.tally.weight += inputs.len() as f64;
        self.waiting += length;
        if self.waiting > Self::MAX_WAITING {
            self.add_up();
        }
    }

    fn add_up(&mut self) {
        let (blocks, rest) = self.values[..self.waiting].as_chunks::<8>();
        let mut sums = [
            rest.iter().copied().map(f64::from).sum(),
            0.0,
            0.0,
            0.0,
            0.0,
            0.0,
            0.0,
            0.0,
        ];
        for block in blocks {
            sums.iter_mut()
                .zip(block)
                .for_each(|(sum, &value)| *sum += f64::from(value));
        }
        self.tally.loss += sums.iter().sum::<f64>();
        self.scored += std::mem::take(&mut self.waiting);
    }

    fn finish(mut self) -> Tally {
        self.add_up();
        let mut untrained = [0.0; 2];
        self.loss
            .evaluate(&[0.0; 2], &[0, 1], &mut untrained, &mut [0.0; 2]);
        self.tally.untrained_loss = self.scored as f64 * f64::from(untrained[0].max(untrained[1]));
        self.tally
    }
}
