//! Fitting a network to its own input, and what that returns.

use std::marker::PhantomData;

use ndarray::{Array1, Array2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::{Itself, Layers, Network};
use crate::error::{Result, consistent};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Check, Checked, persist};
use crate::kernel::{self, Float};
use crate::loss::Loss;
use crate::matrix::{AsMatrix, AsVector, Block, Data, narrowed};
use crate::optimizer::{Optimizer, Report};
use crate::prior::Prior;

impl<L, O, P> Estimator<Network<Itself>, L, O, P> {
    /// Fits to a matrix `x`, a row per sample.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<AutoencoderFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Network<Itself>, L, P>,
        P: Prior,
    {
        self.train(&Data::unlabeled(&x)?).map(AutoencoderFit::new)
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<AutoencoderFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Network<Itself>, L, P>,
        P: Prior,
    {
        self.train(&Data::unlabeled(&x)?.weighted(&weights)?).map(AutoencoderFit::new)
    }
}

/// A fitted [`Autoencoder`](super::Autoencoder).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct AutoencoderFit<F = f64>(Checked<Fit>, #[serde(skip)] PhantomData<F>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Fit {
    layers: Layers,
    report: Report,
}

impl Check for Fit {
    fn check(&self) -> Result<()> {
        self.layers.check()?;
        consistent(
            self.layers.depth().is_multiple_of(2)
                && self.layers.outputs() == self.layers.shapes[0].inputs,
            "a decoder that mirrors its encoder",
        )
    }
}

persist!(AutoencoderFit<F>);

impl<F: Float> AutoencoderFit<F> {
    pub(crate) fn new(Fitted { params: layers, report, .. }: Fitted<Network<Itself>>) -> Self {
        Self(Checked(Fit { layers, report }), PhantomData)
    }

    /// The widths of a row and of its code.
    pub fn widths(&self) -> [usize; 2] {
        [0, self.layers().depth() / 2].map(|layer| self.layers().shapes[layer].inputs)
    }

    /// The code of each row. It fails if `x` has the wrong width or is not finite.
    pub fn encode(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        narrowed(self.layers().apply(&x.as_matrix(), 0..self.layers().depth() / 2)?)
    }

    /// The same as [`encode`](Self::encode).
    pub fn transform(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        self.encode(x)
    }

    /// The row that each code stands for.
    pub fn decode(&self, codes: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        let layers = self.layers();
        let rows = layers.apply(&codes.as_matrix(), layers.depth() / 2..layers.depth())?;
        narrowed(layers.origin.iter().fold(rows, |rows, origin| rows + aview1(origin.values())))
    }

    /// ‖x − x̂‖² for each row, where x̂ is the decoding of its code.
    pub fn reconstruction_errors(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        let (x, layers, [p, _]) = (x.as_matrix(), self.layers(), self.widths());
        x.check_width(p)?;
        let of_block = |block: &Block, out: &mut [f64]| {
            let (mut kept, rows) = (Vec::new(), block.to_dense());
            layers.forward(&layers.values, (block, 0..layers.depth()), &mut kept);
            let pairs = rows.chunks_exact(p).zip(kept[kept.len() - 1].chunks_exact(p));
            out.iter_mut()
                .zip(pairs)
                .for_each(|(out, (row, rebuilt))| *out = kernel::squared_distance(row, rebuilt));
        };
        Ok(narrowed(x.map_blocks_at(
            layers.origin.as_ref(),
            (1, p.max(layers.values.len() / p)),
            of_block,
        )?)?
        .remove_axis(Axis(1)))
    }

    /// The weights and biases. The last layer gives a row less the mean that the first subtracts.
    pub fn layers(&self) -> &Layers {
        &self.0.layers
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
