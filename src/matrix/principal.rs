//! The leading axes of a matrix, by the cheapest route that is accurate.

use std::ops::ControlFlow;

use ndarray::{Array2, Axis, aview1};

use super::lanczos::{Eigenpairs, Judge, Lanczos, RESOLUTION};
use super::tall::{add_times, cross, left_singular_vectors, straighten};
use super::{Centered, Data, Decomposition, Matrix, Moments};
use crate::error::Result;
use crate::kernel;

/// The most that ‖C·v − λ·v‖/λ may be after an iteration.
pub(crate) const ITERATIVE_TOLERANCE: f64 = 1e-6;

/// How many axes to find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wanted {
    Count(usize),
    /// The fewest that hold this share of the variance.
    Share(f64),
}

impl Wanted {
    /// How many of these leading `variances` are wanted, if they suffice.
    pub fn among(self, variances: &[f64], total: f64) -> Option<usize> {
        let mut sum = 0.0;
        match self {
            Self::Count(k) => Some(k),
            Self::Share(share) => variances
                .iter()
                .position(|variance| {
                    sum += variance;
                    sum >= (share - 1e-13) * total
                })
                .map(|last| last + 1),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    Gram,
    Orthogonal,
    Iterative,
}

pub(crate) struct PrincipalAxes {
    /// Variances, with the divisor n, and their axes.
    pub axes: Eigenpairs,
    pub moments: Moments,
    pub route: Route,
    /// The variance along all other axes.
    pub rest: f64,
}

/// Is shown the variance that is left out so far, and the error, during an iteration.
pub(crate) type Watch<'a> = &'a mut dyn FnMut(f64, f64) -> Result<ControlFlow<()>>;

impl PrincipalAxes {
    pub fn of(data: &Data, center: bool, wanted: Wanted, watch: Watch) -> Result<Self> {
        let x = data.input();
        let (n, p) = (x.rows(), x.columns());
        let is_large = if x.is_sparse() { p > 1024 } else { n.min(p) > 4096 };
        let mut k = if let Wanted::Count(k) = wanted { k } else { n.min(32) };
        while is_large && Lanczos::pays(p, k) {
            let x = Centered::new(x, data.row_weights(), center)?;
            let (total, mut is_cancelled) = (kernel::sum(&x.moments.variances), false);
            let mut axes = iterate(&x, k, &mut |values, error| {
                watch((total - kernel::sum(values)).max(0.0), error)
                    .inspect(|flow| is_cancelled = flow.is_break())
            })?;
            let is_last = k == n || (is_cancelled && wanted != Wanted::Count(k));
            if let Some(k) = wanted.among(&axes.values, total).or(is_last.then_some(k)) {
                axes.truncate(k);
                let rest = (total - kernel::sum(&axes.values)).max(0.0);
                return Ok(Self { axes, moments: x.moments, route: Route::Iterative, rest });
            }
            k = (2 * k).min(n);
        }
        let Decomposition { x, axes, is_by_gram, rest } =
            Decomposition::leading(data, center, wanted)?;
        Ok(Self {
            axes,
            moments: x.moments,
            route: if is_by_gram { Route::Gram } else { Route::Orthogonal },
            rest,
        })
    }

    /// The same for a start, which need not be exact: an iteration ends after a few rounds.
    pub fn roughly(data: &Data, center: bool, k: usize) -> Result<Self> {
        let mut checks = 0;
        Self::of(data, center, Wanted::Count(k), &mut |_, _| {
            checks += 1;
            Ok(if checks < 100 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })
    }

    /// The smallest variance that can be told from zero, as a share of the largest.
    pub fn resolution(&self) -> f64 {
        if self.route == Route::Iterative { RESOLUTION } else { RESOLUTION * RESOLUTION }
    }
}

/// Needs only products with the data, so sparse data is never centred.
fn iterate(x: &Centered, k: usize, judge: Judge) -> Result<Eigenpairs> {
    // The iteration squares what it is given, so that is kept near 1.
    let unit = kernel::sum(&x.moments.variances).max(1e-280);
    let mut judge = |values: &[f64], error| {
        judge(&Vec::from_iter(values.iter().map(|value| value * unit)), error)
    };
    let mut lanczos = |dimension, block, apply: &dyn Fn(&Array2<f64>) -> Array2<f64>| {
        Lanczos { dimension, apply, block, tolerance: ITERATIVE_TOLERANCE }.leading(k, &mut judge)
    };
    let (n, p) = (x.x.rows(), x.x.columns());
    let sparse = x.x.is_sparse().then(|| BothWays::new(x, unit));
    let mut found = match &sparse {
        None => lanczos(p, 12, &|v| x.normal_product(v.view(), None).0 / unit)?,
        Some(a) if p <= n => lanczos(p, 4, &|v| a.transposed_times(&a.times(v)))?,
        Some(a) => {
            // The shorter side has the shorter basis. If AAᵀu = λu, then Aᵀu lies along an axis.
            let left = lanczos(n, 4, &|u| a.times(&a.transposed_times(u)))?.vectors;
            let mut vectors = a.transposed_times(&left);
            let values =
                left_singular_vectors(&mut vectors)?.iter().map(|value| value * value).collect();
            Eigenpairs { values, vectors }
        }
    };
    if sparse.is_none() || p <= n {
        straighten(&mut found.vectors)?;
    }
    found.values.iter_mut().for_each(|value| *value = unit * value.max(0.0));
    Ok(found)
}

/// Scaled copies of a sparse matrix and of its transpose, so that both products only gather.
struct BothWays {
    rows: Matrix<'static>,
    columns: Matrix<'static>,
    /// The unit vector along which centring projects the results of `times` away, if it is centred.
    roots: Option<Array2<f64>>,
}

impl BothWays {
    fn new(x: &Centered, unit: f64) -> Self {
        let mut roots = Vec::new();
        x.weights.scales(0..x.x.rows(), &mut roots);
        let rows = x.x.sparse_copy(x.moments.origin.as_ref(), |row| roots[row] / unit.sqrt());
        let roots = x.center.then(|| aview1(&roots).insert_axis(Axis(1)).to_owned());
        Self { columns: rows.sparse_transpose(), rows, roots }
    }

    fn center(&self, u: &mut Array2<f64>) {
        if let Some(roots) = &self.roots {
            add_times(&Matrix::dense(roots.view()), (-cross(roots, u)).view(), u);
        }
    }

    fn times(&self, v: &Array2<f64>) -> Array2<f64> {
        let mut u = product(&self.rows, v);
        self.center(&mut u);
        u
    }

    fn transposed_times(&self, u: &Array2<f64>) -> Array2<f64> {
        if self.roots.is_none() {
            return product(&self.columns, u);
        }
        let mut centered = u.clone();
        self.center(&mut centered);
        product(&self.columns, &centered)
    }
}

fn product(a: &Matrix, b: &Array2<f64>) -> Array2<f64> {
    let mut product = kernel::zeros((a.rows(), b.ncols()));
    add_times(a, b.view(), &mut product);
    product
}
