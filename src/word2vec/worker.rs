//! One thread's steps of gradient descent, a window at a time.

use super::epochs::{Epoch, Job, Tally};
use super::hot::{Layer, LayerView};
use super::model::Architecture;
use super::questions::{Negatives, Noise, Paths, Questions, Tree};
use super::windows::{Subsampler, Windows};
use super::{Corpus, WordModel};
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

impl Training<'_> {
    /// Trains on chunks until the epoch has none left.
    pub fn work(&self, epoch: &Epoch) -> Result<()> {
        let mut hidden = Rows::zeros(1, self.model.dimension);
        let mut input_copies = self.inputs.scratch();
        let mut noise = self.noise.as_ref().map(|noise| (noise, noise.layer.scratch()));
        let mut tree = self.tree.as_ref().map(|tree| (tree, tree.layer.scratch()));
        let mut worker = Worker {
            training: self,
            hidden: hidden.share().row(0),
            inputs: LayerView::new(&self.inputs, &mut input_copies),
            negatives: noise.as_mut().map(|(noise, copies)| Negatives::new(noise, copies)),
            paths: tree.as_mut().map(|(tree, copies)| Paths::new(tree, copies)),
        };
        let max_context = match self.model.architecture {
            Architecture::SkipGram => MAX_INPUTS,
            Architecture::CbowMean | Architecture::CbowSum => usize::MAX,
        };
        let (mut numbers, mut windows) = (Vec::new(), Windows::default());
        epoch.work(|mut job| {
            self.corpus.read_chunk(job.chunk, &mut numbers)?;
            let reach = (self.model.window, max_context);
            windows.fill(&numbers, &self.subsampler, reach, &mut job.random);
            Ok(worker.descend(&windows, job))
        })
    }
}

/// One thread's view of the rows.
struct Worker<'a> {
    training: &'a Training<'a>,
    /// Where CBOW combines a context.
    hidden: Row<'a>,
    inputs: LayerView<'a>,
    negatives: Option<Negatives<'a>>,
    paths: Option<Paths<'a>>,
}

impl<'a> Worker<'a> {
    fn descend(&mut self, windows: &Windows, mut job: Job) -> Tally {
        let Training { model, loss, rate, .. } = *self.training;
        let mut scorer = Scorer::new(loss, model.dimension);
        let (mut questions, mut upcoming) = (&mut Questions::default(), &mut Questions::default());
        let mut text = Vec::with_capacity(windows.rows.len());
        let pace = (job.span.end - job.span.start) / windows.list.len() as f64;
        self.paths.iter_mut().for_each(|paths| paths.look_up(&windows.rows));
        self.prepare(windows, 0, &mut job, &mut text, upcoming);
        for (step, window) in windows.list.iter().enumerate() {
            // The rows of the next step travel from memory while this one computes.
            std::mem::swap(&mut questions, &mut upcoming);
            self.prepare(windows, step + 1, &mut job, &mut text, upcoming);

            upcoming.prefetch_third(0);
            let done = job.span.start + pace * step as f64;
            let (rate, both) =
                ((rate * (1.0 - done).max(FINAL_RATE)) as f32, [&*questions, &*upcoming]);
            window.with_context(&mut text, |context| {
                if model.architecture == Architecture::SkipGram {
                    return scorer.step(context, context, both, rate);
                }
                let scale = model.architecture.scale(context.len() as f32);
                kernel::combine_rows(model.dimension, context, scale, self.hidden);
                scorer.step(&[self.hidden], context, both, rate);
            });
        }
        scorer.finish()
    }

    /// Fetches the rows of a step: the input rows of the `text` that far, and the output rows.
    #[inline(always)]
    fn prepare(
        &mut self,
        windows: &Windows,
        step: usize,
        job: &mut Job,
        text: &mut Vec<Row<'a>>,
        questions: &mut Questions<'a>,
    ) {
        let Some(window) = windows.list.get(step) else { return };
        self.inputs.settle();
        questions.clear();
        let reach = (window.center as usize + 1).saturating_add(self.training.model.window);
        for &row in &windows.rows[text.len()..reach.min(windows.rows.len())] {
            text.push(self.inputs.fetch(row as usize, &mut questions.wanted));
        }
        let word = windows.rows[window.center as usize] as usize;
        if let Some(paths) = &mut self.paths {
            paths.ask(window.center as usize, questions);
        }
        if let Some(negatives) = &mut self.negatives {
            negatives.ask(word, &mut job.random, questions);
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
    fn step(
        &mut self,
        inputs: &[Row],
        learners: &[Row],
        [questions, upcoming]: [&Questions; 2],
        rate: f32,
    ) {
        let outputs = &questions.rows[..];
        let length = inputs.len() * outputs.len();
        let padded = length.next_multiple_of(Self::PADDING);
        if self.scores.len() < padded {
            self.scores.resize(padded, 0.0);
            self.gradients.resize(padded, 0.0);
            self.classes.resize(padded + MAX_INPUTS, 0);
            self.values.resize(padded + Self::MAX_WAITING, 0.0);
        }
        if inputs.len() == 1 {
            self.classes[..length].copy_from_slice(&questions.answers);
        } else {
            for (j, &answer) in questions.answers.iter().enumerate() {
                // A fill of fixed length is one store; the next answer overwrites the excess.
                self.classes[j * inputs.len()..][..MAX_INPUTS].fill(answer);
            }
        }
        upcoming.prefetch_third(1);
        kernel::score_block(self.width, inputs, outputs, &mut self.scores[..length]);
        let (values, gradients) = (&mut self.values[self.waiting..], &mut self.gradients[..padded]);
        self.loss.evaluate(
            &self.scores[..padded],
            &self.classes[..padded],
            &mut values[..padded],
            gradients,
        );
        upcoming.prefetch_third(2);
        BlockStep { inputs, outputs, learners, gradients, rate }.take(self.width);

        self.tally.weight += inputs.len() as f64;
        self.waiting += length;
        if self.waiting > Self::MAX_WAITING {
            self.add_up();
        }
    }

    fn add_up(&mut self) {
        let (blocks, rest) = self.values[..self.waiting].as_chunks::<8>();
        let mut sums =
            [rest.iter().copied().map(f64::from).sum(), 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        for block in blocks {
            sums.iter_mut().zip(block).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        self.tally.loss += sums.iter().sum::<f64>();
        self.scored += std::mem::take(&mut self.waiting);
    }

    fn finish(mut self) -> Tally {
        self.add_up();
        let mut untrained = [0.0; 2];
        self.loss.evaluate(&[0.0; 2], &[0, 1], &mut untrained, &mut [0.0; 2]);
        self.tally.untrained_loss = self.scored as f64 * f64::from(untrained[0].max(untrained[1]));
        self.tally
    }
}
