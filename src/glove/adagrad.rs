//! The search: lock-free descent with a rate for each parameter.

use std::ops::ControlFlow;

use ndarray::{Array2, s};

use super::cooccurrences::Entry;
use super::{Cooccurrences, Factors, GloveModel};
use crate::error::{Result, require_positive};
use crate::kernel::{self, AdaptiveRow, Rows, SharedRows};
use crate::loss::Loss;
use crate::optimizer::{Objective, Optimizer, Progress, Report};
use crate::prior::NoPrior;
use crate::word2vec::epochs::{Epoch, Schedule, Tally};

/// The entries that are scored together, for one call of the loss.
const BLOCK: usize = 8;

/// AdaGrad (Duchi, Hazan and Singer, 2011) by threads that share the rows without locks.
///
/// A parameter with gradient g moves by −ηg / √(1 + η²·Σg²), summing over its earlier gradients, as
/// in Stanford's GloVe program. It is the optimizer of [`Glove`](super::Glove), whose methods
/// change its settings. It applies no penalty, so it takes no prior.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AdaGrad {
    pub(super) schedule: Schedule,
    pub(super) learning_rate: f64,
}

impl<L: Loss<f32>, P: NoPrior> Optimizer<f32, GloveModel, L, P> for AdaGrad {
    fn minimize(
        &self,
        objective: &Objective<'_, f32, GloveModel, L, P>,
        params: &mut Factors,
    ) -> Result<Report> {
        // The sample weights follow from the counts: this `Data` cannot be made with others.
        let Objective { model, loss, data, .. } = *objective;
        self.train(model, loss, data.input(), params, &|progress| objective.progress(progress))
    }
}

impl AdaGrad {
    /// Not generic, so that it is compiled with this crate's optimisation level.
    fn train(
        &self,
        model: &GloveModel,
        loss: &dyn Loss<f32>,
        counts: &Cooccurrences,
        params: &mut Factors,
        callback: &(dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Report> {
        require_positive("learning_rate", self.learning_rate)?;
        self.schedule.validate()?;
        let mut sides = [0, 1].map(|side| Side::new(params, side));
        let step = Step {
            model,
            loss,
            rate: self.learning_rate as f32,
            sides: sides.each_mut().map(|side| (side.values.share(), side.squares.share())),
        };
        let work = |epoch: &Epoch| {
            let mut entries = Vec::new();
            epoch.work(|job| {
                counts.read_chunk(job.chunk, &mut entries)?;
                Ok(step.descend(&entries))
            })
        };
        let report = self.schedule.run(&counts.chunk_lengths(), model.seed, work, callback)?;
        for (index, Side { mut values, .. }) in sides.into_iter().enumerate() {
            params.biases[index].assign(&values.view_mut().column(model.dimension + index));
            params.rows[index] = values.view_mut().slice(s![.., ..model.dimension]).to_owned();
        }
        Ok(report)
    }
}

/// The rows of the words, [w, b, 1], or of the contexts, [w, 1, b], so that one product gives
/// the whole score. An infinite sum of squares holds each 1 still.
struct Side {
    values: Rows,
    squares: Rows,
}

impl Side {
    fn new(params: &mut Factors, side: usize) -> Self {
        let rows: Array2<f32> = std::mem::take(&mut params.rows[side]);
        let (words, dimension) = rows.dim();
        let [mut values, mut squares] = [(); 2].map(|()| Rows::zeros(words, dimension + 2));
        let (bias, one) = (dimension + side, dimension + 1 - side);
        values.view_mut().slice_mut(s![.., ..dimension]).assign(&rows);
        values.view_mut().column_mut(bias).assign(&params.biases[side]);
        values.view_mut().column_mut(one).fill(1.0);
        squares.view_mut().column_mut(one).fill(f32::INFINITY);
        Self { values, squares }
    }
}

/// What all the threads share.
struct Step<'a> {
    model: &'a GloveModel,
    loss: &'a dyn Loss<f32>,
    rate: f32,
    /// The values and the sums of squares of the words, and of the contexts.
    sides: [(SharedRows<'a>, SharedRows<'a>); 2],
}

impl<'a> Step<'a> {
    fn descend(&self, entries: &[Entry]) -> Tally {
        let width = self.model.dimension + 2;
        let (mut tally, mut pairs) = (Tally::default(), Vec::with_capacity(BLOCK));
        let mut upcoming = entries.iter().skip(BLOCK);
        for block in entries.chunks(BLOCK) {
            let mut buffers = [[0.0; BLOCK]; 5];
            let [scores, targets, values, untrained, gradients] =
                buffers.each_mut().map(|b| &mut b[..block.len()]);
            for (target, entry) in targets.iter_mut().zip(block) {
                *target = entry.count.ln();
            }
            // The scores are still zero.
            self.loss.evaluate(scores, targets, untrained, gradients);
            pairs.clear();
            pairs.extend(block.iter().map(|entry| self.rows(entry)));
            kernel::score_pairs(width, &pairs, scores);
            self.loss.evaluate(scores, targets, values, gradients);
            for (n, entry) in block.iter().enumerate() {
                for row in upcoming.next().into_iter().flat_map(|entry| self.rows(entry)) {
                    row.values.prefetch();
                    row.squares.prefetch();
                }
                let weight = self.model.weight(entry.count);
                kernel::adapt_pair(width, pairs[n], self.rate * weight * gradients[n]);
                tally += Tally {
                    loss: f64::from(weight * values[n]),
                    untrained_loss: f64::from(weight * untrained[n]),
                    weight: f64::from(weight),
                };
            }
        }
        tally
    }

    #[inline]
    fn rows(&self, entry: &Entry) -> [AdaptiveRow<'a>; 2] {
        [0, 1].map(|side| {
            let ((values, squares), row) = (self.sides[side], entry.rows[side] as usize);
            AdaptiveRow { values: values.row(row), squares: squares.row(row) }
        })
    }
}
