//! The hypothesis: each row is its nearest centre.

use ndarray::{Array1, Array2, aview1};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require_count};
use crate::file::numbers;
use crate::kernel::{self, TwoLeast};
use crate::matrix::{Block, Data, Matrix, Moments, Origin, Pass, Points};
use crate::model::Model;

/// The model of [`KMeans`](super::KMeans).
#[derive(Clone, Debug, PartialEq)]
pub struct Centroids {
    pub(super) clusters: usize,
    pub(super) initial: Option<Array2<f64>>,
    pub(super) seed: u64,
}

impl Centroids {
    /// Enough rows to start from.
    pub(super) fn sample_size(&self) -> usize {
        self.clusters.saturating_mul(100).max(3000)
    }
}

/// The parameters of [`Centroids`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Centers {
    /// Among the rows, so that distances keep their digits under any offset.
    pub(super) origin: Option<Origin>,
    /// One to a row, measured from the origin.
    #[serde(with = "numbers::matrix")]
    pub(super) offsets: Array2<f64>,
    /// The mean variance of a column.
    #[serde(skip)]
    pub(super) variance: f64,
}

impl Model for Centroids {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    type Params = Centers;
    /// Each row's cluster.
    type Output = Array1<usize>;

    /// The given centres, or else none: the optimizer then chooses each of its starts.
    fn initialize(&self, data: &Data) -> Result<Centers> {
        let x = data.input();
        require_count("clusters", self.clusters)?;
        if self.clusters > x.rows() {
            return Err(Error::TooFewDistinct { wanted: self.clusters });
        }
        let moments = Moments::of(x, data.row_weights(), true)?;
        let (means, spread) = (moments.means(), kernel::sum(&moments.variances));
        // Rows that already lie around zero can be read in place.
        let is_centered = kernel::dot(&means, &means) < 0.25 * spread;
        let origin =
            moments.origin_within(if x.is_sparse() { 2.0 } else { 0.0 }).filter(|_| !is_centered);
        let mut offsets = self.initial.clone().unwrap_or_else(|| Array2::zeros((0, x.columns())));
        Matrix::dense(offsets.view())
            .check_start(self.initial.as_ref().map(|_| self.clusters), x.columns())?;
        origin.iter().for_each(|origin| offsets -= &aview1(origin.values()));
        Ok(Centers { origin, offsets, variance: spread / x.columns() as f64 })
    }

    fn predict(&self, centers: &Centers, x: &Matrix) -> Result<Array1<usize>> {
        centers.clusters(x)
    }
}

/// A row's nearest centre, at most how far that is, and at least how far the others are.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Nearest {
    pub center: u32,
    pub within: f32,
    pub others_beyond: f32,
}

impl Centers {
    /// The centres, one to a row.
    pub fn to_array(&self) -> Array2<f64> {
        self.origin
            .iter()
            .fold(self.offsets.clone(), |centers, origin| centers + aview1(origin.values()))
    }

    pub(super) fn pass<'a>(&'a self, x: &'a Matrix<'a>, outputs: usize) -> Pass<'a> {
        Pass::new(x, outputs).from(self.origin.as_ref())
    }

    pub(super) fn clusters(&self, x: &Matrix) -> Result<Array1<usize>> {
        x.check_width(self.offsets.ncols())?;
        Ok(self.nearest(x, None)?.into_iter().map(|nearest| nearest.center as usize).collect())
    }

    /// For all `rows` or some. It ranks the centres in f32, which is twice as fast, and measures a
    /// row again exactly if rounding could have changed its answer.
    pub(super) fn nearest(&self, x: &Matrix, rows: Option<&[usize]>) -> Result<Vec<Nearest>> {
        const DOUBTFUL: Nearest = Nearest { center: u32::MAX, within: 0.0, others_beyond: 0.0 };
        let (points, k) = (
            Points::<f32>::padded(self.offsets.view(), kernel::ranked_together()),
            self.offsets.nrows(),
        );
        let reach = self.squares().into_iter().fold(0.0, f64::max) as f32;
        let screen = |(excesses, squares, least): &mut (Vec<f32>, Vec<f32>, Vec<TwoLeast>),
                      block: &Block<f32>,
                      out: &mut [Nearest]| {
            points.excesses(block, excesses);
            block.squared_lengths(squares);
            kernel::two_least(excesses, squares, least);
            for (i, (out, (least, square))) in
                out.iter_mut().zip(least.iter().zip(&*squares)).enumerate()
            {
                let terms = block.sparse_row(i).map_or(block.columns(), |row| row.0.len());
                let roundings = terms + 8 + 2 * kernel::RANKING_ERROR;
                let error = roundings as f32 * f32::EPSILON * (square + reach) + 1e-30;
                let [within, others_beyond] =
                    [least.squares[0] + error, least.squares[1] - error].map(f32::sqrt);
                *out = if within < others_beyond && error < 1e30 && (least.place as usize) < k {
                    Nearest { center: least.place, within, others_beyond }
                } else {
                    DOUBTFUL
                };
            }
        };
        let mut found = vec![DOUBTFUL; rows.map_or(x.rows(), <[usize]>::len)];
        self.pass(x, k).select(rows).fold_into(&mut found, Default::default, screen, |_, _| ());

        let doubtful =
            Vec::from_iter((0..found.len()).filter(|&at| found[at].center == DOUBTFUL.center));
        let their_rows =
            Vec::from_iter(doubtful.iter().map(|&at| rows.map_or(at, |rows| rows[at])));
        for (at, nearest) in doubtful.into_iter().zip(self.nearest_exactly(x, &their_rows)?) {
            found[at] = nearest;
        }
        Ok(found)
    }

    fn nearest_exactly(&self, x: &Matrix, rows: &[usize]) -> Result<Vec<Nearest>> {
        let (k, squares, mut found) =
            (self.offsets.nrows(), self.squares(), vec![Nearest::default(); rows.len()]);
        let measure = |finite: &mut bool, block: &Block, out: &mut [Nearest]| {
            for (i, out) in out.iter_mut().enumerate() {
                let (mut center, mut least) = (0, [f64::INFINITY; 2]);
                for (c, &own) in squares.iter().enumerate() {
                    let square = self.squared_distance(block, i, (c, own));
                    (center, least) = if square < least[0] {
                        (c, [square, least[0]])
                    } else {
                        (center, [least[0], least[1].min(square)])
                    };
                }
                *finite &= least[0].is_finite();
                let [within, others_beyond] = least.map(|square| square.sqrt() as f32);
                *out = Nearest {
                    center: center as u32,
                    within: within.next_up(),
                    others_beyond: others_beyond.next_down(),
                };
            }
        };
        let finite = self.pass(x, 4 * k).select(Some(rows)).fold_into(
            &mut found,
            || true,
            measure,
            |all, other| *all &= other,
        );
        x.explain_unless(finite).map(|()| found)
    }

    /// ‖c‖² for each centre.
    pub(super) fn squares(&self) -> Vec<f64> {
        self.offsets.rows().into_iter().map(|center| center.dot(&center)).collect()
    }

    /// From row `i` of a block to centre `c`, whose own `square` is given.
    pub(super) fn squared_distance(
        &self,
        block: &Block,
        i: usize,
        (c, square): (usize, f64),
    ) -> f64 {
        let center = crate::linalg::row(&self.offsets, c);
        match block.sparse_row(i) {
            None => kernel::squared_distance(
                &block.stored()[i * center.len()..][..center.len()],
                center,
            ),
            Some((columns, values)) => {
                let sum = columns
                    .iter()
                    .zip(values)
                    .fold(square, |sum, (&j, x)| sum + x * (x - 2.0 * center[j]));
                if sum < 1e-14 * square { 0.0 } else { sum }
            }
        }
    }

    /// Each row's squared distance to the centre that it has.
    pub(super) fn squared_distances(&self, x: &Matrix, nearest: &[Nearest]) -> Vec<f64> {
        let (squares, mut found) = (self.squares(), vec![0.0; x.rows()]);
        let measure = |(): &mut (), block: &Block, out: &mut [f64]| {
            for (i, (out, nearest)) in out.iter_mut().zip(&nearest[block.range()]).enumerate() {
                *out = self.squared_distance(
                    block,
                    i,
                    (nearest.center as usize, squares[nearest.center as usize]),
                );
            }
        };
        self.pass(x, 1).fold_into(&mut found, || (), measure, |(), ()| ());
        found
    }

    /// The weighted mean loss.
    pub(super) fn objective(&self, data: &Data, nearest: &[Nearest]) -> f64 {
        let (squares, weights) =
            (self.squared_distances(data.input(), nearest), data.row_weights());
        0.5 * weights
            .values
            .map_or_else(|| kernel::sum(&squares), |weights| kernel::dot(weights, &squares))
            / weights.total
    }

    /// These rows of x, measured from the origin.
    pub(super) fn rows_of(&self, x: &Matrix, rows: &[usize]) -> Array2<f64> {
        x.dense_rows(self.origin.as_ref(), rows)
    }
}
