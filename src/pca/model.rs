//! The hypothesis behind PCA: each row is its own projection on a subspace.

use std::borrow::Cow;

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};

use super::basis::Basis;
use crate::error::{Error, Result, require, require_count};
use crate::matrix::{
    Block, Centered, Data, Eigenpairs, Matrix, Moments, Origin, RESOLUTION, RowWeights, Wanted,
    tall,
};
use crate::model::{Differentiable, Model};
use crate::optimizer::Preconditioner;
use crate::{kernel, linalg};

/// Reconstructs x as x·VVᵀ + b, for V of `columns × k`; b is zero unless `CENTERED`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subspace<const CENTERED: bool> {
    pub(super) wanted: Wanted,
    pub(super) whiten: bool,
}

impl<const CENTERED: bool> Subspace<CENTERED> {
    pub(super) fn new(wanted: Wanted) -> Self {
        Self { wanted, whiten: false }
    }

    /// How many axes to start with, if data of this shape has so many.
    pub(super) fn count_within(&self, rows: usize, columns: usize) -> Result<usize> {
        let requested = match self.wanted {
            Wanted::Count(count) => count,
            Wanted::Share(share) => {
                require(share > 0.0 && share <= 1.0, "share", share, "above 0 and at most 1")
                    .map(|()| 1)?
            }
        };
        require_count("components", requested)?;
        if requested > rows.min(columns) {
            return Err(Error::TooManyComponents { requested, rows, columns });
        }
        Ok(requested)
    }
}

/// The parameters of a [`Subspace`]. As a flat list: V row by row, a row per feature, then b.
#[derive(Clone, Debug)]
pub struct Axes {
    values: Vec<f64>,
    components: usize,
    origin: Option<Origin>,
    /// Known once the axes are orthonormal and in order.
    pub(super) spread: Option<Spread>,
}

/// How the data varies. Variances here have the divisor n.
#[derive(Clone, Debug)]
pub(super) struct Spread {
    pub along_axes: Vec<f64>,
    pub moments: Moments,
    /// The smallest variance that the solver can tell from zero, as a share of the largest.
    pub resolution: f64,
    pub total_weight: f64,
}

impl Axes {
    fn columns(&self) -> usize {
        self.values.len() / (self.components + 1)
    }

    fn parts(&self) -> (&[f64], &[f64]) {
        self.values.split_at(self.columns() * self.components)
    }

    /// V, an axis to a column.
    pub fn directions(&self) -> ArrayView2<'_, f64> {
        let shape = (self.columns(), self.components);
        ArrayView2::from_shape(shape, self.parts().0).expect("there is a row per feature")
    }

    /// Takes these axes, whose values are variances, and fixes their signs.
    pub(super) fn settle(
        &mut self,
        Eigenpairs { values, vectors }: Eigenpairs,
        moments: Moments,
        resolution: f64,
        total_weight: f64,
    ) {
        let (columns, k) = vectors.dim();
        let rows = || vectors.as_slice().expect("the axes are row-major").chunks_exact(k);
        let (mut largest, mut signs) = (vec![0.0; k], vec![1.0; k]);
        for row in rows() {
            largest
                .iter_mut()
                .zip(row)
                .for_each(|(most, x)| *most = if x.abs() > *most { x.abs() } else { *most });
        }
        // Of entries that tie but for rounding, the first decides.
        for row in rows().rev() {
            for ((sign, &x), most) in signs.iter_mut().zip(row).zip(&largest) {
                *sign = if x.abs() > (1.0 - 1e-6) * most { 1_f64.copysign(x) } else { *sign };
            }
        }
        self.components = k;
        self.values.resize(columns * (k + 1), 0.0);
        for (own, row) in self.values.chunks_exact_mut(k).zip(rows()) {
            own.iter_mut().zip(row.iter().zip(&signs)).for_each(|(own, (x, sign))| *own = sign * x);
        }
        self.spread = Some(Spread {
            along_axes: values.iter().map(|value| value.max(0.0)).collect(),
            moments,
            resolution,
            total_weight,
        });
    }
}

impl Spread {
    /// The variances along the axes with the divisor n − 1.
    pub fn sample_variances(&self) -> Array1<f64> {
        &aview1(&self.along_axes) * (self.total_weight / (self.total_weight - 1.0))
    }
}

impl AsRef<[f64]> for Axes {
    fn as_ref(&self) -> &[f64] {
        &self.values
    }
}

impl AsMut<[f64]> for Axes {
    fn as_mut(&mut self) -> &mut [f64] {
        self.spread = None;
        &mut self.values
    }
}

impl<const CENTERED: bool> Model for Subspace<CENTERED> {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    type Params = Axes;
    /// The coordinates of each row along the axes.
    type Output = Array2<f64>;

    fn initialize(&self, data: &Data) -> Result<Axes> {
        let x = data.input();
        let (columns, total) = (x.columns(), data.total_weight());
        if CENTERED && total <= 1.0 + 1e-9 {
            return Err(Error::TooFewRows { total });
        }
        let requested = self.count_within(x.rows(), columns)?;
        let mut values = kernel::zeroed(columns * (requested + 1));
        values[..columns * requested].fill_with(tall::random_directions(columns, 0));
        Ok(Axes {
            values,
            components: requested,
            origin: CENTERED.then(|| Origin::guess(x, data.row_weights(), 1.0)).flatten(),
            spread: None,
        })
    }

    /// A search by gradients finds the subspace but no particular axes in it. Those are the
    /// eigenvectors of the covariance within the subspace.
    fn finish(&self, data: &Data, params: &mut Axes) -> Result<()> {
        let x = data.input();
        if params.spread.is_none() {
            if let Wanted::Share(share) = self.wanted {
                require(false, "components", share, "a count, unless the optimizer is `Svd`")?;
            }
            let centered = Centered::new(x, data.row_weights(), CENTERED)?;
            let mut vectors = params.directions().to_owned();
            tall::orthonormalize(&mut vectors, 0, |_, is_done| is_done)?;
            let within = tall::cross(&vectors, &centered.normal_product(vectors.view(), None).0);
            let spectrum = linalg::symmetric_eigen(((&within + &within.t()) / 2.0).view())?;
            tall::transform(&mut vectors, spectrum.vectors.t());
            let axes = Eigenpairs { values: spectrum.values, vectors };
            params.settle(axes, centered.moments, RESOLUTION, data.total_weight());
        }
        let Some(spread) = params.spread.as_ref().filter(|_| self.whiten) else {
            return Ok(());
        };
        let noise = Array1::from(spread.moments.noise(x)).insert_axis(Axis(1));
        let noise = (&params.directions() * &noise).pow2().sum_axis(Axis(0));
        let floor = spread.resolution * spread.along_axes[0];
        match (0..params.components).find(|&c| spread.along_axes[c] <= noise[c] + floor) {
            Some(component) => Err(Error::NoVariance { component }),
            None => Ok(()),
        }
    }

    fn predict(&self, params: &Axes, x: &Matrix) -> Result<Array2<f64>> {
        Basis::new(params, self.whiten).encode(x)
    }
}

impl<const CENTERED: bool> Differentiable for Subspace<CENTERED> {
    fn forward(&self, params: &Axes, block: &Block, scores: &mut [f64]) {
        let transposed: Vec<f64> = params.directions().t().iter().copied().collect();
        let (directions, offsets) = params.parts();
        (scores.chunks_mut(offsets.len())).for_each(|row| row.copy_from_slice(offsets));
        kernel::add_product(&codes(block, directions), params.components, &transposed, scores);
    }

    /// With codes C = X·V and slopes G, the gradient of V is GᵀC + Xᵀ(G·V).
    fn backward(&self, params: &Axes, block: &Block, slopes: &[f64], gradient: &mut [f64]) {
        let (directions, columns) = (params.parts().0, block.columns());
        let (of_directions, of_offsets) = gradient.split_at_mut(directions.len());
        let mut codes = codes(block, directions);
        kernel::add_transposed_product(slopes, columns, &codes, of_directions);
        codes.fill(0.0);
        kernel::add_product(slopes, columns, directions, &mut codes);
        block.add_transposed_product(&codes, of_directions);
        if CENTERED {
            kernel::add_column_sums(slopes, of_offsets);
        }
    }

    fn scores_per_row(&self, params: &Axes) -> usize {
        params.columns()
    }

    fn targets<'a>(&self, block: &'a Block, _: &'a [f64]) -> Cow<'a, [f64]> {
        block.to_dense()
    }

    fn origin<'a>(&self, params: &'a Axes) -> Option<&'a Origin> {
        params.origin.as_ref()
    }

    /// V multiplies the data and b does not, so their units differ by its variance.
    fn preconditioner(
        &self,
        params: &Axes,
        x: &Matrix,
        curvatures: &[f64],
        _: f64,
    ) -> Result<Preconditioner> {
        let weights = RowWeights::of(curvatures);
        let variance = kernel::sum(&Moments::of(x, weights, CENTERED)?.variances);
        let variance = if variance > 0.0 { variance } else { 1.0 };
        let mut diagonal = vec![weights.total * variance; params.parts().0.len()];
        diagonal.resize(params.values.len(), weights.total);
        Ok(Preconditioner::diagonal(diagonal))
    }
}

fn codes(block: &Block, directions: &[f64]) -> Vec<f64> {
    let mut codes = vec![0.0; block.rows() * directions.len() / block.columns()];
    block.add_product(directions, &mut codes);
    codes
}
