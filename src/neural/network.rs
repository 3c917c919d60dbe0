//! The hypothesis: layers of weighted sums, each through an activation.

use std::borrow::Cow;
use std::marker::PhantomData;

use ndarray::Array2;

use super::layers::{Activation, Layers};
use super::start::{self, Outputs};
use crate::error::Result;
use crate::kernel;
use crate::loss::{Class, Link};
use crate::matrix::{Block, Data, Matrix, Origin, Target};
use crate::model::{Differentiable, LinearTarget, Model, Tape};
use crate::optimizer::Preconditioner;

/// The model of [`MlpClassifier`](super::MlpClassifier) and its kin, by its [`Role`].
#[derive(Clone, Debug, PartialEq)]
pub struct Network<R> {
    pub(super) widths: Vec<usize>,
    pub(super) activation: Activation,
    pub(super) seed: u64,
    pub(super) link: Link,
    role: PhantomData<R>,
}

impl<R> Network<R> {
    pub(super) fn new(widths: Vec<usize>) -> Self {
        Self {
            widths,
            activation: Activation::Relu,
            seed: 1,
            link: Link::Identity,
            role: PhantomData,
        }
    }
}

/// What a [`Network`] predicts: [`Numbers`], [`Classes`] or [`Itself`].
pub trait Role: Clone + Sync + 'static {
    /// What the loss compares its scores with.
    type Target: Clone + Send + Sync + 'static;

    #[doc(hidden)]
    fn outputs(data: &Data<Self::Target>, link: Link) -> Result<Outputs>;

    #[doc(hidden)]
    fn targets<'a>(_block: &'a Block, given: &'a [Self::Target]) -> Cow<'a, [Self::Target]> {
        given.into()
    }
}

/// The role of a regression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers;

/// The role of a classifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classes;

/// The role of an autoencoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Itself;

impl Role for Numbers {
    type Target = f64;

    fn outputs(data: &Data, link: Link) -> Result<Outputs> {
        data.check_length("y", data.targets().len().min(data.input().rows()))?;
        let targets =
            Target::columns(data.targets(), data.input().rows(), data.row_weights(), true)?;
        let variance = targets.iter().map(|y| y.variance).sum::<f64>();
        Ok(match link {
            Link::Log => {
                let curvature = targets.iter().map(|y| y.mean).sum();
                Outputs::Given {
                    centers: targets.iter().map(|y| y.mean.max(1e-100).ln()).collect(),
                    deviation: 1.0,
                    curvature,
                }
            }
            _ => Outputs::Given {
                centers: targets.iter().map(|y| y.mean).collect(),
                deviation: (variance / targets.len() as f64).sqrt(),
                curvature: 1.0,
            },
        })
    }
}

impl Role for Classes {
    type Target = Class;

    fn outputs(data: &Data<Class>, _: Link) -> Result<Outputs> {
        let scores = Class::scores_per_row(data);
        Ok(Outputs::Given {
            centers: vec![0.0; scores],
            deviation: 1.0,
            curvature: 2.0 / scores as f64,
        })
    }
}

impl Role for Itself {
    type Target = f64;

    fn outputs(_: &Data, _: Link) -> Result<Outputs> {
        Ok(Outputs::Inputs)
    }

    fn targets<'a>(block: &'a Block, _: &'a [f64]) -> Cow<'a, [f64]> {
        block.to_dense()
    }
}

impl<R: Role> Model for Network<R> {
    type Input<'a> = Matrix<'a>;
    type Target = R::Target;
    type Params = Layers;
    /// The scores, a row per sample.
    type Output = Array2<f64>;

    fn initialize(&self, data: &Data<R::Target>) -> Result<Layers> {
        start::layers(
            (&self.widths, self.activation, self.seed),
            (data.input(), data.row_weights()),
            R::outputs(data, self.link)?,
        )
    }

    fn predict(&self, layers: &Layers, x: &Matrix) -> Result<Array2<f64>> {
        layers.apply(x, 0..layers.depth())
    }
}

impl<R: Role> Differentiable for Network<R> {
    fn forward(&self, layers: &Layers, block: &Block, scores: &mut [f64]) {
        record(layers, block, scores, &mut Tape::default());
    }

    fn backward(&self, layers: &Layers, block: &Block, slopes: &[f64], gradient: &mut [f64]) {
        let mut tape = Tape::default();
        record(layers, block, &mut vec![0.0; slopes.len()], &mut tape);
        rewind(layers, block, slopes, gradient, &mut tape);
    }

    fn forward_recording(
        &self,
        layers: &Layers,
        block: &Block,
        scores: &mut [f64],
        tape: &mut Tape,
    ) {
        record(layers, block, scores, tape);
    }

    fn backward_recorded(
        &self,
        layers: &Layers,
        block: &Block,
        slopes: &[f64],
        gradient: &mut [f64],
        tape: &mut Tape,
    ) {
        rewind(layers, block, slopes, gradient, tape);
    }

    fn scores_per_row(&self, layers: &Layers) -> usize {
        layers.outputs()
    }

    fn penalized(&self, layers: &Layers) -> usize {
        layers.penalized()
    }

    fn targets<'a>(&self, block: &'a Block, given: &'a [R::Target]) -> Cow<'a, [R::Target]> {
        R::targets(block, given)
    }

    fn origin<'a>(&self, layers: &'a Layers) -> Option<&'a Origin> {
        layers.origin.as_ref()
    }

    fn parameters_per_column(&self, layers: &Layers) -> Option<usize> {
        Some(layers.shapes[0].outputs)
    }

    fn adam_rate(&self) -> Option<f64> {
        // It is in units of each weight's own scale, so one rate serves every table.
        Some(0.04)
    }

    fn preconditioner(
        &self,
        layers: &Layers,
        _: &Matrix,
        _: &[f64],
        l2: f64,
    ) -> Result<Preconditioner> {
        let mut curvatures = layers.curvatures.to_vec();
        curvatures[..layers.penalized()].iter_mut().for_each(|curvature| *curvature += l2);
        Ok(Preconditioner::diagonal(curvatures))
    }
}

/// Products are twice as fast in f32, whose rounding is far below the noise of a mini-batch.
fn is_single(layers: &Layers, block: &Block, tape: &Tape) -> bool {
    tape.is_rough
        && layers.fits_single
        && !block.is_sparse()
        && block.rows() >= 16
        && layers.values.len() >= 1 << 12
}

// These two are not generic, so their kernels are compiled with this crate.
fn record(layers: &Layers, block: &Block, scores: &mut [f64], tape: &mut Tape) {
    let all = 0..layers.depth();
    if !is_single(layers, block, tape) {
        layers.forward(&layers.values, (block, all), &mut tape.double);
        return scores.copy_from_slice(&tape.double[layers.depth() - 1]);
    }
    let (kept, [values, rows, _]) = &mut tape.single;
    for (double, single) in [(&layers.values[..], &mut *values), (block.stored(), &mut *rows)] {
        single.resize(double.len(), 0.0);
        kernel::convert(double, None, single);
    }
    block.with_values(rows, |block| layers.forward(values, (block, all), kept));
    kernel::convert(&kept[layers.depth() - 1], None, scores);
}

fn rewind(layers: &Layers, block: &Block, slopes: &[f64], gradient: &mut [f64], tape: &mut Tape) {
    if !is_single(layers, block, tape) {
        return layers.backward(&layers.values, (block, &tape.double), slopes.into(), gradient);
    }
    let (kept, [values, rows, sums]) = &mut tape.single;
    // Subnormal slopes would slow every product that they enter.
    let slopes =
        slopes.iter().map(|&slope| if slope.abs() < 1e-25 { 0.0 } else { slope as f32 }).collect();
    sums.clear();
    sums.resize(gradient.len(), 0.0);
    block.with_values(rows, |block| layers.backward(values, (block, kept), slopes, sums));
    kernel::combine(sums, gradient, |sum, total| *total += f64::from(sum));
}
