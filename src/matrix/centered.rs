//! A matrix centred and weighted without being copied.

use ndarray::{Array2, ArrayView2, Axis, aview1, concatenate, s};

use super::moments::{check_target_variance, weighted_means};
use super::{Block, Matrix, Moments, Origin, Pass, RowWeights};
use crate::error::Result;
use crate::kernel::{self, Gram, GramRows};
use crate::linalg;

/// The matrix A whose row i is √shareᵢ·(xᵢ − mean), so that AᵀA is the covariance of x.
pub(crate) struct Centered<'a> {
    pub x: &'a Matrix<'a>,
    pub weights: RowWeights<'a>,
    pub moments: Moments,
    /// If not, the mean is taken to be zero.
    pub center: bool,
}

/// A target, centred if the matrix is.
pub(crate) struct Target {
    pub centered: Vec<f64>,
    pub mean: f64,
    pub variance: f64,
}

impl Target {
    /// Each column of `y`, which has a run of targets for each of the `rows`.
    pub fn columns(y: &[f64], rows: usize, weights: RowWeights, center: bool) -> Result<Vec<Self>> {
        let means = weighted_means(y, rows, center.then_some(weights));
        let target = |(c, &mean): (usize, &f64)| {
            let centered: Vec<f64> = y[c..].iter().step_by(means.len()).map(|y| y - mean).collect();
            let square = |(row, y): (usize, &f64)| weights.share(row) * y * y;
            let variance = centered.iter().enumerate().map(square).sum();
            check_target_variance(variance)?;
            Ok(Self { centered, mean, variance })
        };
        means.iter().enumerate().map(target).collect()
    }
}

impl<'a> Centered<'a> {
    pub fn new(x: &'a Matrix<'a>, weights: RowWeights<'a>, center: bool) -> Result<Self> {
        Ok(Self { x, weights, moments: Moments::of(x, weights, center)?, center })
    }

    pub fn targets(&self, y: &[f64]) -> Result<Vec<Target>> {
        Target::columns(y, self.x.rows(), self.weights, self.center)
    }

    /// A target, scaled like a column of A.
    pub fn scaled(&self, y: &Target) -> Vec<f64> {
        y.centered.iter().enumerate().map(|(row, y)| y * self.weights.share(row).sqrt()).collect()
    }

    fn pass(&self, outputs: usize) -> Pass<'_> {
        Pass::new(self.x, outputs).from(self.moments.origin.as_ref())
    }

    /// Aᵀ(A·v − b) and ‖A·v − b‖² in one pass. Row i of b is √shareᵢ·`targets[i]`, or zero.
    ///
    /// `v` has a row per column of x. With targets it has one column, and they have mean zero.
    pub fn normal_product(
        &self,
        v: ArrayView2<f64>,
        targets: Option<&[f64]>,
    ) -> (Array2<f64>, f64) {
        let (p, k) = v.dim();
        let mut offsets = vec![0.0; k];
        let v = v.as_standard_layout();
        let v = v.as_slice().expect("the layout is standard");
        match k {
            1 => offsets[0] = kernel::dot(v, &self.moments.offsets),
            _ => kernel::add_transposed_product(v, k, &self.moments.offsets, &mut offsets),
        }
        offsets.iter_mut().for_each(|offset| *offset = -*offset);

        let mut sums = self.pass(k).sum(p * k + k + 1, |block, sums| {
            let (products, rest) = sums.split_at_mut(p * k);
            let (mut residuals, mut shares) = (vec![0.0; block.rows() * k], Vec::new());
            self.weights.shares(block.range(), &mut shares);
            block.affine(v, &offsets, &mut residuals);
            if let Some(targets) = targets {
                kernel::add_scaled(-1.0, &targets[block.range()], &mut residuals);
            }
            let mut weighted = residuals.clone();
            kernel::for_each_row(&mut weighted, &shares, |_, residual, share| *residual *= share);
            rest[k] += kernel::dot(&weighted, &residuals);
            kernel::add_column_sums(&weighted, &mut rest[..k]);
            block.add_transposed_product(&weighted, products);
        });
        let rest = sums.split_off(p * k);
        kernel::for_each_row(&mut sums, &self.moments.offsets, |c, sum, offset| {
            *sum -= offset * rest[c]
        });
        let products = Array2::from_shape_vec((p, k), sums).expect("sized above");
        (products, rest[k])
    }

    /// A·`w`.
    pub fn times(&self, w: ArrayView2<f64>) -> Result<Array2<f64>> {
        let (mut scales, offsets) = (Vec::new(), -aview1(&self.moments.offsets).dot(&w));
        self.weights.scales(0..self.x.rows(), &mut scales);
        let weights = Vec::from_iter(w.iter().copied());
        let scores = self.x.affine(self.moments.origin.as_ref(), &weights, &offsets.to_vec())?;
        Ok(scores * aview1(&scales).insert_axis(Axis(1)))
    }

    /// Aᵀ·`u`.
    pub fn transposed_times(&self, u: ArrayView2<f64>) -> Array2<f64> {
        let mut scales = Vec::new();
        self.weights.scales(0..self.x.rows(), &mut scales);
        let scaled = &u * &aview1(&scales).insert_axis(Axis(1));
        let offsets = aview1(&self.moments.offsets).insert_axis(Axis(1));
        self.pass(u.ncols()).transposed_times(scaled.view()) - &offsets * &scaled.sum_axis(Axis(0))
    }

    /// AAᵀ, of dense input.
    pub fn row_gram(&self) -> Array2<f64> {
        let (n, transposed) = (self.x.rows(), self.x.transposed());
        let (mut scales, zeros) = (Vec::new(), vec![0.0; n]);
        self.weights.scales(0..n, &mut scales);
        let add = |(gram, columns): &mut (Gram, Vec<f64>), block: &Block| {
            columns.clear();
            for (j, column) in block.range().zip(block.to_dense().chunks(n)) {
                let (origin, offset) =
                    (Origin::at(self.moments.origin.as_ref(), j), self.moments.offsets[j]);
                columns.extend(
                    column.iter().zip(&scales).map(|(x, scale)| (x - origin - offset) * scale),
                );
            }
            let ones = &[1.0; Gram::BLOCK_ROWS][..block.rows()];
            gram.add(
                &GramRows { values: columns, origin: &zeros, extra: &[], scales: ones },
                block.upcoming,
            );
        };
        let lower = Pass::new(&transposed, 1).gram(n + 1, add);
        kernel::symmetric(n, |i, j| lower[i * (n + 1) + j])
    }

    /// The triangular factor R of [A, B], where B is the `targets` scaled like columns of A.
    ///
    /// Each block is stacked under the factor so far and factorised again, so x is never copied
    /// whole. A leading column of ones takes out the means, and is dropped at the end.
    pub fn triangular_factor(&self, targets: &[Target]) -> Array2<f64> {
        let p = self.x.columns();
        let first = usize::from(self.center);
        let width = first + p + targets.len();
        let absorb = |factor: &mut Array2<f64>, rows: Array2<f64>| {
            let stacked = concatenate![Axis(0), *factor, rows];
            *factor = linalg::triangular_factor(stacked.view());
        };
        let add = |factor: &mut Array2<f64>, block: &Block| {
            let (mut rows, mut scales) = (Array2::ones((block.rows(), width)), Vec::new());
            let values = block.to_dense();
            let values = ArrayView2::from_shape((block.rows(), p), &values).expect("a whole block");
            rows.slice_mut(s![.., first..first + p]).assign(&values);
            for (column, y) in (first + p..).zip(targets) {
                rows.column_mut(column).assign(&aview1(&y.centered[block.range()]));
            }
            self.weights.scales(block.range(), &mut scales);
            rows *= &aview1(&scales).insert_axis(Axis(1));
            absorb(factor, rows);
        };
        let pass = self.pass(1).block_rows((4 * width).max(512));
        let pass = pass.work_per_entry(4 + p / 2).state_length(width.pow(3) / 8 + 1);
        let factor = pass.fold(|| Array2::zeros((0, width)), add, absorb);
        // Rows of zeros stand in for the rows that a short matrix lacks.
        let mut square = Array2::zeros((width, width));
        square.slice_mut(s![..factor.nrows(), ..]).assign(&factor);
        square.slice_move(s![first.., first..])
    }

    /// A copy of Aᵀ.
    pub fn dense_columns(&self) -> Array2<f64> {
        let mut columns = Array2::zeros((self.x.columns(), self.x.rows()));
        let mut scales = Vec::new();
        self.pass(1).block_rows(32).for_each(|block| {
            let values = block.to_dense();
            self.weights.scales(block.range(), &mut scales);
            let mut runs = columns.slice_mut(s![.., block.range()]);
            for (j, run) in runs.rows_mut().into_iter().enumerate() {
                let run = run.into_slice().expect("rows are contiguous");
                for (i, (target, scale)) in run.iter_mut().zip(&scales).enumerate() {
                    *target = scale * (values[i * block.columns + j] - self.moments.offsets[j]);
                }
            }
        });
        columns
    }
}
