//! The centred Gram matrix, in one pass.

use std::ops::Range;

use ndarray::{Array2, aview1};

use super::block::Entries;
use super::moments::{check_target_variance, weighted_means};
use super::{Block, Data, Matrix, Moments, Origin, Pass, RowWeights};
use crate::error::Result;
use crate::kernel::{self, Gram, GramRows};

/// Weighted means of the products of centred columns, and of any targets.
///
/// Least squares, ridge, the lasso and PCA all follow from this summary.
#[derive(Clone, Debug)]
pub(crate) struct Covariance {
    pub moments: Moments,
    /// Symmetric, both triangles filled.
    pub xx: Array2<f64>,
    pub targets: Vec<TargetMoments>,
}

#[derive(Clone, Debug)]
pub(crate) struct TargetMoments {
    pub mean: f64,
    pub variance: f64,
    /// The covariance with each column of x.
    pub xy: Vec<f64>,
}

/// Which rows to summarise, and how.
#[derive(Clone, Copy)]
struct Rows<'a> {
    x: &'a Matrix<'a>,
    selection: Option<&'a [usize]>,
    /// A run of targets for each row, and the point from which they are measured.
    y: &'a [f64],
    y_origin: &'a [f64],
    weights: RowWeights<'a>,
    center: bool,
}

impl Covariance {
    pub fn of_data(data: &Data, center: bool) -> Result<Self> {
        Self::of(data.input(), data.targets(), data.row_weights(), center)
    }

    /// Without `center`, the products are taken around zero.
    pub fn of(x: &Matrix, y: &[f64], weights: RowWeights, center: bool) -> Result<Self> {
        // Dense rows are repacked anyway, so shifting every column is free.
        let reach = if x.is_sparse() { 2.0 } else { 0.0 };
        let y_origin = &weighted_means(y, x.rows(), center.then_some(weights));
        let rows = Rows { x, selection: None, y, y_origin, weights, center };
        let mut covariance =
            rows.summarise(center.then(|| Origin::guess(x, weights, reach)).flatten());
        if covariance.moments.has_poor_origin(reach) {
            covariance = rows.summarise(covariance.moments.origin_within(reach));
        }
        covariance.moments.check(x, weights)?;
        check_target_variance(covariance.loss_at_zero())?;
        Ok(covariance)
    }

    /// The same for some rows of a matrix whose `moments` are known, with a weight per chosen row.
    pub fn of_sample(
        x: &Matrix,
        moments: &Moments,
        (selection, weights): (&[usize], RowWeights),
        center: bool,
    ) -> Self {
        let rows = Rows { x, selection: Some(selection), y: &[], y_origin: &[], weights, center };
        rows.summarise(moments.origin.clone())
    }

    /// The mean outer product of the rows [x − origin, 1], in the lower triangle of a square.
    pub fn products_around(x: &Matrix, origin: Option<&Origin>, weights: RowWeights) -> Vec<f64> {
        let rows = Rows { x, selection: None, y: &[], y_origin: &[], weights, center: true };
        let mut lower = rows.sums(origin);
        lower[rows.width().pow(2) - 1] = 1.0;
        lower
    }

    /// The mean squared loss of coefficients that are all zero.
    pub fn loss_at_zero(&self) -> f64 {
        self.targets.iter().map(|y| 0.5 * y.variance).sum()
    }
}

impl Rows<'_> {
    /// Sums the outer products of the rows [x − origin, y − y_origin, 1]. The last column gives
    /// the means, which then correct the rest.
    fn summarise(&self, origin: Option<Origin>) -> Covariance {
        let (p, lower) = (self.x.columns(), self.sums(origin.as_ref()));
        let row = |i: usize| &lower[i * self.width()..][..=i];
        let (squares, sums) = ((0..p).map(|j| row(j)[j]).collect(), row(self.width() - 1));
        let moments = Moments::from_sums(origin, sums[..p].to_vec(), squares, self.center);

        let offsets = &moments.offsets;
        let mut xx = kernel::symmetric(p, |i, j| row(i)[j] - offsets[i] * offsets[j]);
        xx.diag_mut().assign(&aview1(&moments.variances));
        let target = |(i, origin): (usize, &f64)| {
            let offset = if self.center { sums[i] } else { 0.0 };
            let xy = (0..p).map(|j| row(i)[j] - offsets[j] * offset).collect();
            TargetMoments { mean: origin + offset, variance: row(i)[i] - offset * offset, xy }
        };
        Covariance { xx, targets: (p..).zip(self.y_origin).map(target).collect(), moments }
    }

    fn sums(&self, origin: Option<&Origin>) -> Vec<f64> {
        let pass = Pass::new(self.x, 1).select(self.selection);
        match self.x.is_sparse() {
            true => self.sparse_sums(pass.from(origin)),
            false => self.dense_sums(pass, origin),
        }
    }

    fn width(&self) -> usize {
        self.x.columns() + self.y_origin.len() + 1
    }

    fn shifted_targets(&self, rows: Range<usize>) -> impl Iterator<Item = f64> {
        let y = &self.y[rows.start * self.y_origin.len()..rows.end * self.y_origin.len()];
        y.iter().zip(self.y_origin.iter().cycle()).map(|(y, origin)| y - origin)
    }

    fn dense_sums(&self, pass: Pass, origin: Option<&Origin>) -> Vec<f64> {
        let p = self.x.columns();
        let origin = origin.map_or_else(|| vec![0.0; p], |origin| origin.values().to_vec());
        let add = |(gram, (extra, scales)): &mut (Gram, (Vec<f64>, Vec<f64>)), block: &Block| {
            extra.clear();
            extra.extend(self.shifted_targets(block.range()));
            self.weights.scales(block.range(), scales);
            let rows = GramRows { values: &block.to_dense(), origin: &origin, extra, scales };
            gram.add(&rows, block.upcoming);
        };
        pass.gram(self.width(), add)
    }

    fn sparse_sums(&self, pass: Pass) -> Vec<f64> {
        let (p, width) = (self.x.columns(), self.width());
        let add = |block: &Block, lower: &mut [f64]| {
            let Entries::Sparse(rows) = block.entries else {
                unreachable!("a sparse matrix has sparse blocks")
            };
            for (i, row) in block.range().enumerate() {
                let (columns, values) = rows.row(i);
                let share = self.weights.share(row);
                let mut add_multiple = |j: usize, factor: f64, entries: usize| {
                    let sums = &mut lower[j * width..][..width];
                    for (&other, x) in columns[..entries].iter().zip(values) {
                        sums[other] += factor * x;
                    }
                };
                for (n, (&j, x)) in columns.iter().zip(values).enumerate() {
                    add_multiple(j, share * x, n + 1);
                }
                let targets = || (p..).zip(self.shifted_targets(row..row + 1));
                targets().for_each(|(j, y)| add_multiple(j, share * y, columns.len()));
                add_multiple(width - 1, share, columns.len());
                for (j, y) in targets() {
                    lower[j * width + j] += share * y * y;
                    lower[(width - 1) * width + j] += share * y;
                }
            }
        };
        let per_row = self.x.entries() / self.x.rows();
        pass.work_per_entry(2 + per_row / 2).sum(width * width, add)
    }
}
