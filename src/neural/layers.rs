//! The weights of a network, and the passes forward and back through them.

use std::ops::Range;
use std::sync::OnceLock;

use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::error::{Result, consistent};
use crate::file::{Check, numbers};
use crate::kernel::{self, Float};
use crate::matrix::{Block, Matrix, Origin};

/// What a unit does to its weighted sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Activation {
    /// max(0, z).
    #[default]
    Relu,
    /// tanh z.
    Tanh,
    /// 1/(1 + e⁻ᶻ). Its slope is at most a quarter, so gradients fade through many layers.
    Sigmoid,
    /// z itself.
    Linear,
}

impl Activation {
    fn apply<F: Float>(self, values: &mut [F]) {
        match self {
            // Adding 0·z keeps bad input from passing for a unit that is off.
            Self::Relu => values
                .iter_mut()
                .for_each(|z| *z = if *z < F::zero() { F::zero() * *z + F::zero() } else { *z }),
            Self::Tanh => kernel::squash(values, [2.0, 2.0, -1.0]),
            Self::Sigmoid => kernel::squash(values, [1.0, 1.0, 0.0]),
            Self::Linear => {}
        }
    }

    /// Multiplies each slope by the derivative where the unit gave that output.
    fn chain<F: Float>(self, outputs: &[F], slopes: &mut [F]) {
        match self {
            Self::Relu => kernel::combine(outputs, slopes, |a, slope| {
                *slope = if a > F::zero() { *slope } else { F::zero() }
            }),
            Self::Tanh => kernel::combine(outputs, slopes, |a, slope| *slope *= F::one() - a * a),
            Self::Sigmoid => {
                kernel::combine(outputs, slopes, |a, slope| *slope *= a * (F::one() - a))
            }
            Self::Linear => {}
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Layer {
    pub inputs: usize,
    pub outputs: usize,
    pub activation: Activation,
}

/// The parameters of a [`Network`](super::Network). As a flat list: each layer's weights, a row per
/// input, and then each layer's biases.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layers {
    pub(super) shapes: Vec<Layer>,
    #[serde(with = "numbers")]
    pub(super) values: Vec<f64>,
    /// What is subtracted from a row before the first layer.
    pub(super) origin: Option<Origin>,
    /// Whether the scales of the data leave f32 room enough.
    pub(super) fits_single: bool,
    /// How sharply the loss bends along each parameter, roughly.
    #[serde(skip)]
    pub(super) curvatures: std::sync::Arc<[f64]>,
    #[serde(skip)]
    pub(super) single: OnceLock<Vec<f32>>,
}

impl AsRef<[f64]> for Layers {
    fn as_ref(&self) -> &[f64] {
        &self.values
    }
}

impl AsMut<[f64]> for Layers {
    fn as_mut(&mut self) -> &mut [f64] {
        self.single.take();
        &mut self.values
    }
}

impl Check for Layers {
    fn check(&self) -> Result<()> {
        let length = self.shapes.iter().try_fold(0_usize, |sum, layer| {
            layer.inputs.checked_add(1)?.checked_mul(layer.outputs)?.checked_add(sum)
        });
        let are_joined = self.shapes.windows(2).all(|pair| pair[0].outputs == pair[1].inputs);
        let are_filled = !self.shapes.is_empty()
            && self.shapes.iter().all(|layer| layer.inputs > 0 && layer.outputs > 0);
        let fits = are_joined && are_filled && length == Some(self.values.len());
        consistent(
            fits && Origin::fits(self.origin.as_ref(), self.shapes[0].inputs),
            "weights for each pair of neighbouring layers",
        )
    }
}

impl Layers {
    /// The number of layers of weights.
    pub fn depth(&self) -> usize {
        self.shapes.len()
    }

    /// Where each layer's weights and its biases are in the flat list, and so in a gradient.
    pub fn places(&self) -> Vec<[Range<usize>; 2]> {
        let mut ends = [0, self.penalized()];
        let place = |layer: &Layer| {
            let starts = ends;
            ends = [starts[0] + layer.inputs * layer.outputs, starts[1] + layer.outputs];
            [starts[0]..ends[0], starts[1]..ends[1]]
        };
        self.shapes.iter().map(place).collect()
    }

    /// Each layer's weights, a row per input, and its biases. The first takes rows as they are.
    pub fn weights_and_biases(&self) -> Vec<(ArrayView2<'_, f64>, ndarray::Array1<f64>)> {
        let each = self.shapes.iter().zip(self.places()).map(|(layer, [weights, biases])| {
            let weights =
                ArrayView2::from_shape((layer.inputs, layer.outputs), &self.values[weights]);
            (weights.expect("a row per input"), ArrayView1::from(&self.values[biases]).to_owned())
        });
        let mut each: Vec<_> = each.collect();
        if let (Some(origin), (weights, biases)) = (&self.origin, &mut each[0]) {
            *biases -= &ArrayView1::from(origin.values()).dot(weights);
        }
        each
    }

    pub(super) fn penalized(&self) -> usize {
        self.shapes.iter().map(|layer| layer.inputs * layer.outputs).sum()
    }

    pub(super) fn outputs(&self) -> usize {
        self.shapes[self.depth() - 1].outputs
    }

    /// Leaves the output of each of `layers` in `kept`, given the parameters as `values`.
    pub(super) fn forward<F: Float>(
        &self,
        values: &[F],
        (block, layers): (&Block<F>, Range<usize>),
        kept: &mut Vec<Vec<F>>,
    ) {
        kept.resize_with(layers.len(), Vec::new);
        for (at, (layer, [weights, biases])) in
            self.shapes[layers.clone()].iter().zip(&self.places()[layers]).enumerate()
        {
            let (before, out) = kept.split_at_mut(at);
            let (out, weights) = (&mut out[0], &values[weights.clone()]);
            out.clear();
            (0..block.rows()).for_each(|_| out.extend_from_slice(&values[biases.clone()]));
            match before.last() {
                None => block.add_product(weights, out),
                Some(inputs) => kernel::add_product(inputs, layer.inputs, weights, out),
            }
            layer.activation.apply(out);
        }
    }

    /// Backpropagation: adds to `gradient`, given the `slopes` of the loss at the last layer.
    pub(super) fn backward<F: Float>(
        &self,
        values: &[F],
        (block, kept): (&Block<F>, &[Vec<F>]),
        mut slopes: Vec<F>,
        gradient: &mut [F],
    ) {
        for (at, (layer, [weights, biases])) in
            self.shapes.iter().zip(self.places()).enumerate().rev()
        {
            layer.activation.chain(&kept[at], &mut slopes);
            kernel::add_transposed_product(
                &slopes,
                layer.outputs,
                &vec![F::one(); block.rows()],
                &mut gradient[biases],
            );
            let Some(inputs) = at.checked_sub(1).map(|before| &kept[before]) else {
                return block.add_transposed_product(&slopes, &mut gradient[weights]);
            };
            kernel::add_transposed_product(
                inputs,
                layer.inputs,
                &slopes,
                &mut gradient[weights.clone()],
            );
            let (mut turned, mut earlier) =
                (vec![F::zero(); weights.len()], vec![F::zero(); inputs.len()]);
            kernel::transpose(
                |input| &values[weights.start + input * layer.outputs..][..layer.outputs],
                layer.inputs,
                None,
                &mut turned,
            );
            kernel::add_product(&slopes, layer.outputs, &turned, &mut earlier);
            slopes = earlier;
        }
    }

    /// What the last of `layers` gives for each row of `x`: in f32 arithmetic if `x` is f32.
    pub(super) fn apply(&self, x: &Matrix, layers: Range<usize>) -> Result<Array2<f64>> {
        x.check_width(self.shapes[layers.start].inputs)?;
        if x.epsilon() == f64::EPSILON || !self.fits_single {
            return self.apply_with(&self.values, x, layers);
        }
        let single = self.single.get_or_init(|| self.values.iter().map(|&x| x as f32).collect());
        Ok(self.apply_with(single, x, layers)?.mapv(f64::from))
    }

    fn apply_with<F: Float>(
        &self,
        values: &[F],
        x: &Matrix,
        layers: Range<usize>,
    ) -> Result<Array2<F>> {
        let (origin, work) =
            (self.origin.as_ref().filter(|_| layers.start == 0), self.values.len() / x.columns());
        x.map_blocks_at(origin, (self.shapes[layers.end - 1].outputs, work), |block, out| {
            let mut kept = Vec::new();
            self.forward(values, (block, layers.clone()), &mut kept);
            out.copy_from_slice(&kept[kept.len() - 1]);
        })
    }
}
