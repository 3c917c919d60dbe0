//! t-distributed stochastic neighbour embedding (van der Maaten and Hinton, 2008).

mod affinities;
mod descent;
mod tree;

use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

pub use self::descent::BarnesHut;
use super::{Map, points_of, principal_coordinates};
use crate::error::{Error, Result, require};
use crate::estimator::{Estimator, Fitted};
use crate::file::persist;
use crate::kernel::Float;
use crate::loss::{KullbackLeibler, Loss};
use crate::matrix::{AsMatrix, Data, Matrix, tall};
use crate::model::Model;
use crate::optimizer::{Optimizer, Report};
use crate::prior::NoPrior;

/// t-SNE: a map on which each row's neighbours stay its neighbours.
///
/// Minimises KL(P‖Q), where P says which pairs of rows are close, by a Gaussian around each, and Q
/// which pairs of points are, by 1/(1 + d²). It starts from the principal components. Distances
/// between groups, and their sizes, mean little.
///
/// ```
/// use tercet::{ndarray::Array2, prelude::*};
///
/// let two_groups = Array2::from_shape_fn((40, 5), |(i, j)| (50 * (i % 2) + i * j % 7) as f64);
/// let fit = Tsne::new(2).perplexity(5.0).fit(&two_groups)?;
/// let side = |row: usize| fit.embedding()[[row, 0]] > 0.0;
/// assert!((0..40).all(|row| side(row) == side(row % 2)) && side(0) != side(1));
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Non-finite input; under three rows; a perplexity that is under 1, or not under the number of
/// other rows.
///
/// # Cost
/// n·log n operations an iteration, and memory linear in n, with a copy of x. Neighbours are exact up
/// to 19,200 rows, and found among that many likely ones beyond. Sparse rows are all compared, so
/// reduce many of them with [`TruncatedSvd`](crate::pca::TruncatedSvd) first.
pub type Tsne = Estimator<Neighborhoods, KullbackLeibler, BarnesHut>;

/// The model of [`Tsne`]: a point for each row, whose scores are the chances Q of pairs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighborhoods {
    dimensions: usize,
    perplexity: Option<f64>,
    seed: u64,
}

impl Tsne {
    /// For a map of 1, 2 or 3 `dimensions`.
    pub fn new(dimensions: usize) -> Self {
        Self::from_parts(
            Neighborhoods { dimensions, perplexity: None, seed: 1 },
            KullbackLeibler,
            BarnesHut::new(),
        )
    }

    /// About how many neighbours of each row count. The default is 30, or a third of few rows.
    pub fn perplexity(mut self, perplexity: f64) -> Self {
        self.model.perplexity = Some(perplexity);
        self
    }

    /// Seeds the slight noise that is added to the start.
    pub fn seed(mut self, seed: u64) -> Self {
        self.model.seed = seed;
        self
    }

    /// The same as [`BarnesHut::iterations`].
    pub fn iterations(mut self, iterations: usize) -> Self {
        self.optimizer = self.optimizer.iterations(iterations);
        self
    }
}

impl<L, O, P> Estimator<Neighborhoods, L, O, P> {
    /// Maps the rows of `x` by their Euclidean distances.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<TsneFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Neighborhoods, L, P>,
        P: NoPrior,
    {
        let Fitted { params, report, .. } = self.train(&Data::unlabeled(&x)?)?;
        Map::new(params, report).map(TsneFit)
    }
}

impl Neighborhoods {
    fn perplexity(&self, rows: usize) -> f64 {
        self.perplexity.unwrap_or(((rows - 1) as f64 / 3.0).clamp(1.0, 30.0))
    }
}

impl Model for Neighborhoods {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    /// The points, one to a row.
    type Params = Array2<f64>;
    type Output = Array2<f64>;

    fn initialize(&self, data: &Data) -> Result<Array2<f64>> {
        let rows = data.input().rows();
        require(
            (1..=3).contains(&self.dimensions),
            "dimensions",
            self.dimensions as f64,
            "1, 2 or 3",
        )?;
        if rows < 3 {
            return Err(Error::NotEnoughRows { what: "t-SNE", needed: 2, total: rows as f64 });
        }
        let perplexity = self.perplexity(rows);
        require(
            (1.0..(rows - 1) as f64).contains(&perplexity),
            "perplexity",
            perplexity,
            "at least 1, and under the number of rows less one",
        )?;
        // A tiny start leaves the first steps to the attractions. Noise parts rows that are equal.
        let mut points = principal_coordinates(data, self.dimensions)?;
        let (spread, mut noise) =
            (points.column(0).std(0.0).max(1e-280), tall::random_directions(1, self.seed));
        points.mapv_inplace(|x| 1e-4 * (x / spread + 0.01 * noise()));
        Ok(points)
    }

    fn predict(&self, points: &Array2<f64>, x: &Matrix) -> Result<Array2<f64>> {
        points_of(points, x)
    }
}

/// A fitted [`Tsne`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "F: Float")]
pub struct TsneFit<F = f64>(Map<F>);

persist!(TsneFit<F>);

impl<F: Float> TsneFit<F> {
    /// The points, one to a row, centred on the origin.
    pub fn embedding(&self) -> ArrayView2<'_, F> {
        self.0.points.view()
    }

    /// How the fit went. Its objective is KL(P‖Q), and its history has that of every 25th iteration.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
