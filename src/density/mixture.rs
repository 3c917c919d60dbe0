//! Gaussian mixtures: the estimator, its model and its fit.

use std::marker::PhantomData;
use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, Axis, aview1};
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::em::{Em, Shares};
use super::gaussians::{Covariances, Factored, Gaussians};
use crate::error::{Error, Result, require_count, require_non_negative};
use crate::estimator::{Estimator, Fitted};
use crate::file::{Check, Checked, persist};
use crate::kernel::{self, Float};
use crate::kmeans::KMeans;
use crate::loss::{Loss, NegativeLogDensity};
use crate::matrix::{AsMatrix, AsVector, Block, Data, Matrix, narrowed};
use crate::model::Model;
use crate::optimizer::{Optimizer, Report};
use crate::prior::NoPrior;

/// The numbers of the sample that k-means starts from, unless it needs more rows.
const SAMPLE_NUMBERS: usize = 1 << 21;
/// The widest rows that get full covariances: 200 MB a component.
const WIDEST_FULL: usize = 5000;

/// A density that is a weighted sum of k Gaussians, which also clusters rows softly.
///
/// Minimises the weighted mean of −ln p(x), by [`Em`] from k-means on standardised columns. So that no
/// component shrinks to a point, a millionth of each column's variance is added to its own. With
/// full or diagonal covariances, the units of the columns change nothing.
///
/// ```
/// use tercet::{ndarray::array, prelude::*};
///
/// let x = array![[0.0], [1.0], [2.0], [20.0], [21.0], [22.0]];
/// let fit = GaussianMixture::new(2).fit(&x)?;
/// let logs = fit.log_density(&array![[1.0], [11.0]])?;
/// assert!(logs[0] > -2.0 && logs[1] < -70.0);
/// assert!(fit.bic() < GaussianMixture::new(1).fit(&x)?.bic());
/// # Ok::<(), tercet::Error>(())
/// ```
///
/// # Errors
/// Empty or non-finite input; fewer distinct rows than components, or than two; full covariances of
/// over 5,000 columns; and a search that reaches its cap.
///
/// # Cost
/// Tens or hundreds of rounds, each a pass of n·k·p² operations, or n·k·p unless covariances are full.
pub type GaussianMixture = Estimator<Mixture, NegativeLogDensity, Em>;

/// The model of [`GaussianMixture`].
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture {
    components: usize,
    shape: Covariances,
    pub(super) floor: f64,
    pub(super) initial_means: Option<Array2<f64>>,
    pub(super) seed: u64,
}

impl GaussianMixture {
    /// With this many `components`, of full covariance.
    pub fn new(components: usize) -> Self {
        let model = Mixture {
            components,
            shape: Covariances::Full,
            floor: 1e-6,
            initial_means: None,
            seed: 1,
        };
        Self::from_parts(model, NegativeLogDensity, Em::new())
    }

    /// The same as [`Em::rounds`].
    pub fn rounds(mut self, rounds: usize) -> Self {
        self.optimizer = self.optimizer.rounds(rounds);
        self
    }

    /// Keeps the best of this many starts. The default is 1.
    pub fn restarts(mut self, starts: usize) -> Self {
        self.optimizer.starts = starts;
        self
    }
}

impl<L, O, P> Estimator<Mixture, L, O, P> {
    /// The shape that each component may take.
    pub fn covariances(mut self, shape: Covariances) -> Self {
        self.model.shape = shape;
        self
    }

    /// The share of each column's variance that is added to every component's. The default is 1e-6.
    pub fn variance_floor(mut self, share: f64) -> Self {
        self.model.floor = share;
        self
    }

    /// Starts from these means, one to a row, with equal weights and the columns' own variances.
    pub fn initial_means(mut self, means: impl AsMatrix) -> Self {
        self.model.initial_means = Some(means.as_matrix().to_dense());
        self
    }

    /// Seeds the choice of the start.
    pub fn seed(mut self, seed: u64) -> Self {
        self.model.seed = seed;
        self
    }

    /// Fits to a matrix `x`, a row per sample.
    pub fn fit<F: Float>(&self, x: impl AsMatrix<Elem = F>) -> Result<MixtureFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Mixture, L, P>,
        P: NoPrior,
    {
        let data = Data::unlabeled(&x)?;
        Ok(MixtureFit::new(&data, self.train(&data)?))
    }

    /// Fits with a weight for each row. A weight of 2 is a repeated row.
    pub fn fit_weighted<F: Float>(
        &self,
        x: impl AsMatrix<Elem = F>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<MixtureFit<F>>
    where
        L: Loss,
        O: Optimizer<f64, Mixture, L, P>,
        P: NoPrior,
    {
        let data = Data::unlabeled(&x)?.weighted(&weights)?;
        Ok(MixtureFit::new(&data, self.train(&data)?))
    }
}

impl Mixture {
    pub(super) fn start(&self, data: &Data, seed: u64) -> Result<Gaussians> {
        let (k, p, moments) = (self.components, data.input().columns(), super::spread(data)?);
        let spread = aview1(&moments.variances);
        let own = |shape, narrowing: f64| match shape {
            Covariances::Full => Array2::from_diag(&(&spread * narrowing)).into_flat(),
            Covariances::Diagonal => &spread * narrowing,
            Covariances::Spherical => Array1::from_elem(p, narrowing * spread.sum() / p as f64),
        };
        let gaussians = |means, covariance: Array1<f64>| Gaussians {
            shape: self.shape,
            origin: moments.means().into(),
            weights: vec![1.0 / k as f64; k],
            means,
            covariances: Array2::from_shape_fn((k, covariance.len()), |(_, at)| covariance[at]),
            spread: spread.to_vec(),
        };
        if let Some(means) = &self.initial_means {
            Matrix::dense(means.view()).check_start(Some(k), p)?;
            return Ok(gaussians(means - &aview1(&moments.means()), own(self.shape, 1.0)));
        }
        // Under such narrow Gaussians each row goes wholly to its nearest centre.
        let narrow = own(self.shape, 1e-8);
        let units =
            if self.shape == Covariances::Spherical { Array1::ones(p) } else { spread.sqrt() };
        let mut start = gaussians(self.centers(data, (&moments.means(), &units), seed)?, narrow);
        Shares::of(data, &start)?.refit(self.floor, &mut start);
        Ok(start)
    }

    /// The centres of k-means on a sample in these `units`, measured from the `means`.
    fn centers(
        &self,
        data: &Data,
        (means, units): (&[f64], &Array1<f64>),
        seed: u64,
    ) -> Result<Array2<f64>> {
        let (x, weights) = (data.input(), data.row_weights());
        let mut rows = Vec::from_iter((0..x.rows()).filter(|&row| weights.share(row) > 0.0));
        let most = (SAMPLE_NUMBERS / x.columns()).max(self.components.saturating_mul(20));
        if rows.len() > most {
            rows = crate::matrix::folds::shuffle(rows, |_| (), seed);
            rows.truncate(most);
        }
        let sample = (x.dense_rows(None, &rows) - aview1(means)) / units;
        let shares = Vec::from_iter(rows.iter().map(|&row| weights.share(row)));
        Ok(KMeans::new(self.components).seed(seed).fit_weighted(&sample, shares)?.centers() * units)
    }
}

impl Model for Mixture {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    type Params = Gaussians;
    /// Each row's log density.
    type Output = Array1<f64>;

    fn initialize(&self, data: &Data) -> Result<Gaussians> {
        require_count("components", self.components)?;
        require_non_negative("variance_floor", self.floor)?;
        let (rows, side) = (data.input().rows(), data.input().columns());
        if self.components > rows {
            return Err(Error::TooFewDistinct { wanted: self.components });
        }
        if self.shape == Covariances::Full && side > WIDEST_FULL {
            return Err(Error::TooLarge {
                what: "a mixture",
                side,
                limit: WIDEST_FULL,
                remedy: "use `Covariances::Diagonal`, or `Pca` first",
            });
        }
        self.start(data, self.seed)
    }

    fn predict(&self, gaussians: &Gaussians, x: &Matrix) -> Result<Array1<f64>> {
        Ok(explain(gaussians, &gaussians.factored()?, x, 1, |logs, _, out| {
            out.copy_from_slice(logs)
        })?
        .remove_axis(Axis(1)))
    }
}

/// `width` values for each row, which `keep` makes of a block's log densities and chances.
fn explain<T: Clone + Default + Send>(
    gaussians: &Gaussians,
    factored: &Factored,
    x: &Matrix,
    width: usize,
    keep: fn(&[f64], &[f64], &mut [T]),
) -> Result<Array2<T>> {
    x.check_width(gaussians.means.ncols())?;
    let mut kept = Array2::default((x.rows(), width));
    let visit =
        |(finite, rows, chances): &mut (bool, Vec<f64>, Vec<f64>), block: &Block, out: &mut [T]| {
            let mut logs = vec![0.0; block.rows()];
            gaussians.rows(block, rows);
            gaussians.explain(factored, rows, &mut logs, chances);
            *finite &= kernel::all_finite(&logs);
            keep(&logs, chances, out);
        };
    let out = kept.as_slice_mut().expect("a new array is row-major");
    let (finite, ..) = gaussians.pass(x).fold_into(
        out,
        || (true, Vec::new(), Vec::new()),
        visit,
        |all, other| all.0 &= other.0,
    );
    x.explain_unless(finite).map(|()| kept)
}

/// A fitted [`GaussianMixture`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct MixtureFit<F = f64>(Checked<Fit>, #[serde(skip)] PhantomData<F>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Fit {
    gaussians: Gaussians,
    total_weight: f64,
    report: Report,
    #[serde(skip)]
    factored: OnceLock<Factored>,
}

impl Fit {
    fn factored(&self) -> Result<&Factored> {
        match self.factored.get() {
            Some(factored) => Ok(factored),
            None => {
                self.gaussians.factored().map(|factored| self.factored.get_or_init(|| factored))
            }
        }
    }
}

impl Check for Fit {
    fn check(&self) -> Result<()> {
        self.gaussians.check()?;
        self.factored().map(drop)
    }
}

persist!(MixtureFit<F>);

impl<F: Float> MixtureFit<F> {
    fn new(data: &Data, Fitted { params, report, .. }: Fitted<Mixture>) -> Self {
        Self(
            Checked(Fit {
                gaussians: params,
                total_weight: data.total_weight(),
                report,
                factored: OnceLock::new(),
            }),
            PhantomData,
        )
    }

    /// Each component's share of the density.
    pub fn weights(&self) -> ArrayView1<'_, f64> {
        aview1(&self.0.gaussians.weights)
    }

    /// Each component's mean, one to a row.
    pub fn means(&self) -> Array2<F> {
        (&self.0.gaussians.means + &aview1(self.0.gaussians.origin.values())).mapv(F::from_f64)
    }

    /// Each component's covariance matrix, whatever its shape.
    pub fn covariances(&self) -> impl ExactSizeIterator<Item = Array2<F>> {
        (0..self.weights().len()).map(|c| self.0.gaussians.covariance(c).mapv(F::from_f64))
    }

    fn explain<T: Clone + Default + Send>(
        &self,
        x: &Matrix,
        width: usize,
        keep: fn(&[f64], &[f64], &mut [T]),
    ) -> Result<Array2<T>> {
        explain(&self.0.gaussians, self.0.factored()?, x, width, keep)
    }

    /// ln p(x) for each row. It fails if `x` has the wrong width or is not finite.
    pub fn log_density(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<F>> {
        Ok(narrowed(self.explain(&x.as_matrix(), 1, |logs, _, out| out.copy_from_slice(logs))?)?
            .remove_axis(Axis(1)))
    }

    /// The chance that each component drew each row.
    pub fn predict_proba(&self, x: impl AsMatrix<Elem = F>) -> Result<Array2<F>> {
        narrowed(self.explain(&x.as_matrix(), self.weights().len(), |_, chances, out| {
            out.copy_from_slice(chances)
        })?)
    }

    /// The likeliest component of each row.
    pub fn predict(&self, x: impl AsMatrix<Elem = F>) -> Result<Array1<usize>> {
        let likeliest = |logs: &[f64], chances: &[f64], out: &mut [usize]| {
            chances
                .chunks_exact(chances.len() / logs.len())
                .zip(out)
                .for_each(|(row, out)| *out = kernel::place_of_largest(row));
        };
        Ok(self.explain(&x.as_matrix(), 1, likeliest)?.remove_axis(Axis(1)))
    }

    /// The weighted sum of the training rows' log densities.
    pub fn log_likelihood(&self) -> f64 {
        -self.0.total_weight * self.0.report.objective
    }

    /// m·ln n − 2·log-likelihood, for m free parameters. Of several fits to one table, the one
    /// with the least has the number and shape of components that the data supports.
    pub fn bic(&self) -> f64 {
        self.free_parameters() * self.0.total_weight.ln() - 2.0 * self.log_likelihood()
    }

    /// 2m − 2·log-likelihood, which charges less for each parameter.
    pub fn aic(&self) -> f64 {
        2.0 * (self.free_parameters() - self.log_likelihood())
    }

    fn free_parameters(&self) -> f64 {
        let (k, p) = self.0.gaussians.means.dim();
        let of_shape = match self.0.gaussians.shape {
            Covariances::Full => p * (p + 1) / 2,
            Covariances::Diagonal => p,
            Covariances::Spherical => 1,
        };
        (k * (1 + p + of_shape) - 1) as f64
    }

    /// Draws `count` rows from the density.
    pub fn sample(&self, count: usize, seed: u64) -> Result<Array2<F>> {
        let (gaussians, mut random) = (&self.0.gaussians, Xoshiro256PlusPlus::seed_from_u64(seed));
        let choice = WeightedIndex::new(&gaussians.weights)
            .map_err(|_| Error::Inconsistent { needs: "weights with a sum" })?;
        let full = (0..gaussians.weights.len()).filter(|_| gaussians.shape == Covariances::Full);
        let factors = full.map(|c| gaussians.cholesky(c)).collect::<Result<Vec<_>>>()?;
        let mut rows = Array2::zeros((count, gaussians.means.ncols()));
        for mut row in rows.rows_mut() {
            let (c, noise): (usize, Array1<f64>) = (
                random.sample(&choice),
                Array1::from_shape_simple_fn(row.len(), || random.sample(StandardNormal)),
            );
            let spread = factors.get(c).map_or_else(
                || gaussians.covariances.row(c).sqrt() * &noise,
                |factor| noise.dot(factor.upper()),
            );
            row.assign(&(spread + gaussians.means.row(c) + aview1(gaussians.origin.values())));
        }
        narrowed(rows)
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.0.report
    }
}
