//! Multidimensional scaling.

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayView2, Axis, aview1};
use serde::{Deserialize, Serialize};

use super::{Map, Smacof, oriented, points_of, principal_coordinates};
use crate::error::{Error, Result, require};
use crate::estimator::{Estimator, Fitted};
use crate::file::persist;
use crate::kernel::{self, Float};
use crate::loss::{Loss, Squared};
use crate::matrix::{AsMatrix, Block, Data, Eigenpairs, Lanczos, Matrix, Pass};
use crate::model::Model;
use crate::optimizer::{Optimizer, Report};
use crate::prior::NoPrior;

/// The distances among this many points take 7 GB.
const MOST_POINTS: usize = 30_000;

/// Multidimensional scaling: points whose distances are as near as can be to those of the rows.
///
/// Minimises the mean over pairs of (distance on the map − distance wanted)²/2, by [`Smacof`] from
/// the classical solution. Nothing is random.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let distances = array![[0.0, 3.0, 4.0], [3.0, 0.0, 5.0], [4.0, 5.0, 0.0]];
/// let fit = Mds::new(2).fit_distances(&distances)?;
/// let gap = &fit.embedding().row(1) - &fit.embedding().row(2);
/// assert!((gap.dot(&gap) - 25.0_f64).abs() < 1e-9 && fit.stress() < 1e-12);
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty or non-finite input; distances that are negative or not symmetric; over 30,000 points.
///
/// # Cost
/// n² operations a round, for tens or hundreds of rounds. From points, n² numbers of memory.
pub type Mds = Estimator<Configuration, Squared, Smacof>;

/// The model of [`Mds`]: a point for each row, whose scores are the distances among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Configuration {
    dimensions: usize,
    /// Whether the input is the distances themselves.
    pub(super) takes_distances: bool,
}

impl Mds {
    /// For a map of this many `dimensions`, from 1 to 1,000.
    pub fn new(dimensions: usize) -> Self {
        Self::from_parts(
            Configuration { dimensions, takes_distances: false },
            Squared,
            Smacof::new(),
        )
    }

    /// Stops at the classical (Torgerson) solution, which from points is their principal components.
    pub fn classical(self) -> Self {
        self.rounds(0)
    }

    /// The same as [`Smacof::rounds`].
    pub fn rounds(mut self, rounds: usize) -> Self {
        self.optimizer = self.optimizer.rounds(rounds);
        self
    }
}

impl<L, O, P> Estimator<Configuration, L, O, P> {
    /// Maps the rows of `x` by their Euclidean distances.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<MdsFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Configuration, L, P>,
        P: NoPrior,
    {
        let Fitted { params, report, .. } = self.train(&Data::unlabeled(&x)?)?;
        Map::new(params, report).map(MdsFit)
    }

    /// Maps the things whose `distances` these are: a symmetric matrix with a zero diagonal.
    pub fn fit_distances<F: Float>(&self, distances: &ndarray::ArrayRef2<F>) -> Result<MdsFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Configuration, L, P>,
        P: NoPrior,
    {
        check_distances(distances.view())?;
        let model = Configuration { takes_distances: true, ..self.model };
        let Fitted { params, report, .. } =
            self.train_model(&model, &Data::unlabeled(distances)?)?;
        Map::new(params, report).map(MdsFit)
    }
}

fn check_distances<F: Float>(distances: ArrayView2<F>) -> Result<()> {
    const TILE: usize = 64;
    let (rows, columns) = distances.dim();
    if rows != columns {
        return Err(Error::WrongCount {
            input: "columns of distances",
            expected: rows,
            found: columns,
        });
    }
    Matrix::dense(distances).check_non_negative()?;
    let slack = 1e-6 * distances.fold(0.0, |most, d| d.as_f64().max(most));
    for first in (0..rows).step_by(TILE) {
        for row in first..rows {
            for column in first..(first + TILE).min(row + 1) {
                let (value, mirror) =
                    (distances[[row, column]].as_f64(), distances[[column, row]].as_f64());
                let expected = if row == column { 0.0 } else { mirror };
                if (value - expected).abs() > slack {
                    return Err(Error::NotDistances { row, column, value, expected });
                }
            }
        }
    }
    Ok(())
}

impl Model for Configuration {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    /// The points, one to a row.
    type Params = Array2<f64>;
    type Output = Array2<f64>;

    fn initialize(&self, data: &Data) -> Result<Array2<f64>> {
        require(
            (1..=1000).contains(&self.dimensions),
            "dimensions",
            self.dimensions as f64,
            "between 1 and 1000",
        )?;
        let rows = data.input().rows();
        if rows > MOST_POINTS {
            return Err(Error::TooManyRows {
                what: "MDS",
                rows,
                limit: MOST_POINTS,
                remedy: "take a sample, or use `Pca` or `Tsne`",
            });
        }
        if self.takes_distances {
            classical(data.input(), self.dimensions)
        } else {
            principal_coordinates(data, self.dimensions)
        }
    }

    fn predict(&self, points: &Array2<f64>, x: &Matrix) -> Result<Array2<f64>> {
        points_of(points, x)
    }
}

/// If the distances D are Euclidean, −D²/2 centred on both sides is the points' Gram matrix.
fn classical(distances: &Matrix, dimensions: usize) -> Result<Array2<f64>> {
    let n = distances.rows();
    let widen = |most: &mut f64, block: &Block| {
        *most = block.stored().iter().copied().fold(*most, f64::max)
    };
    let unit =
        Pass::new(distances, 1).fold(|| 1e-280, widen, |most, other| *most = most.max(other));
    let center = |v: &Array2<f64>| v - &(v.sum_axis(Axis(0)) / n as f64);
    let apply = |v: &Array2<f64>| {
        let (v, mut product) = (center(v), Array2::zeros(v.dim()));
        let visit = |squares: &mut Vec<f64>, block: &Block, out: &mut [f64]| {
            squares.clear();
            squares.extend(block.stored().iter().map(|d| -0.5 * (d * unit.recip()).powi(2)));
            kernel::add_product(squares, n, v.as_slice().expect("a new array is row-major"), out);
        };
        let out = product.as_slice_mut().expect("a new array is row-major");
        Pass::new(distances, v.ncols()).block_rows(8).fold_into(out, Vec::new, visit, |_, _| ());
        center(&product)
    };
    let (mut checks, tolerance) = (0, 1e-9);
    let mut judge = |_: &[f64], error| {
        checks += 1;
        let remedy = "ask for fewer dimensions";
        let failure = Error::NotConverged {
            solver: "classical scaling",
            iterations: checks,
            error,
            tolerance,
            remedy,
        };
        if checks < 1000 { Ok(ControlFlow::Continue(())) } else { Err(failure) }
    };
    let Eigenpairs { values, vectors } =
        Lanczos { dimension: n, apply: &apply, block: 4, tolerance }
            .leading(dimensions.min(n), &mut judge)?;
    let length = |value: f64| if value > 1e-14 * values[0] { unit * value.sqrt() } else { 0.0 };
    Ok(oriented((vectors * aview1(&values).mapv(length)).view(), dimensions))
}

/// A fitted [`Mds`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "F: Float")]
pub struct MdsFit<F = f64>(Map<F>);

persist!(MdsFit<F>);

impl<F: Float> MdsFit<F> {
    /// The points, one to a row, centred on the origin.
    pub fn embedding(&self) -> ArrayView2<'_, F> {
        self.0.points.view()
    }

    /// The sum over pairs of (distance on the map − distance wanted)², for these very points.
    pub fn stress(&self) -> f64 {
        let n = self.0.points.nrows() as f64;
        self.0.report.objective * n * (n - 1.0)
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
