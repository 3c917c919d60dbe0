//! The largest eigenvalues of a symmetric operator, by block Lanczos with thick restarts (Wu and
//! Simon, 2000).
//!
//! Each step multiplies the newest block of an orthonormal basis by the operator. In exact
//! arithmetic the result is orthogonal to all but the last two blocks; it is purged of the others
//! only when rounding has let it drift towards them (Simon, 1984).

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayView2, Axis, aview1, s};

use super::tall::{add_times, cross, orthonormalize, random_directions};
use super::{Block, Matrix, Pass};
use crate::error::Result;
use crate::kernel;
use crate::linalg::{self, Spectrum};

/// Products with an operator are rounded at this share of its largest eigenvalue.
pub(crate) const RESOLUTION: f64 = 1e-14;
/// The basis is stored in panels this wide, which suit the product kernels.
const PANEL: usize = 32;

/// Eigenvalues from the largest down, and their eigenvectors as columns.
pub(crate) struct Eigenpairs {
    pub values: Vec<f64>,
    pub vectors: Array2<f64>,
}

impl Eigenpairs {
    pub fn first(Spectrum { mut values, vectors }: Spectrum, k: usize) -> Self {
        values.truncate(k);
        Self { values, vectors: vectors.slice(s![..k, ..]).t().as_standard_layout().into_owned() }
    }

    pub fn truncate(&mut self, k: usize) {
        if k < self.values.len() {
            self.values.truncate(k);
            self.vectors = self.vectors.slice(s![.., ..k]).as_standard_layout().into_owned();
        }
    }
}

/// Is shown the wanted values and the worst ‖A·v − λ·v‖/λ among them, and says whether to stop.
pub(crate) type Judge<'a> = &'a mut dyn FnMut(&[f64], f64) -> Result<ControlFlow<()>>;

pub(crate) struct Lanczos<'a> {
    pub dimension: usize,
    /// The operator, applied to each column.
    pub apply: &'a dyn Fn(&Array2<f64>) -> Array2<f64>,
    /// How many vectors to multiply at once.
    pub block: usize,
    pub tolerance: f64,
}

impl Lanczos<'_> {
    /// Whether a basis for `k` eigenvectors would be much smaller than the whole space.
    pub fn pays(dimension: usize, k: usize) -> bool {
        dimension >= 8 * k + 128
    }

    /// The `k` largest eigenvalues of a symmetric matrix, as accurately as its rounding allows.
    pub fn of_matrix(a: &Array2<f64>, k: usize) -> Result<Eigenpairs> {
        if Self::pays(a.nrows(), k) {
            // The iteration squares what it is given, so that is kept near 1.
            let unit =
                a.diag().fold(1e-280, |most: f64, x| most.max(x.abs())).log2().round().exp2();
            let apply = |v: &Array2<f64>| {
                let mut product = Array2::zeros(v.dim());
                add_times(&Matrix::dense(a.view()), (v / unit).view(), &mut product);
                product
            };
            let (mut checks, mut error) = (0, 0.0);
            let mut found =
                Lanczos { dimension: a.nrows(), apply: &apply, block: 4, tolerance: 1e-13 }
                    .leading(k, &mut |_, worst| {
                        (checks, error) = (checks + 1, worst);
                        // Beyond this, factorising the whole matrix is quicker.
                        Ok(if checks > a.nrows() / 16 {
                            ControlFlow::Break(())
                        } else {
                            ControlFlow::Continue(())
                        })
                    })?;
            if error <= 1e-13 {
                found.values.iter_mut().for_each(|value| *value *= unit);
                return Ok(found);
            }
        }
        Ok(Eigenpairs::first(linalg::symmetric_eigen(a.view())?, k))
    }

    pub fn leading(mut self, k: usize, judge: Judge) -> Result<Eigenpairs> {
        if !Self::pays(self.dimension, k) {
            return self.through_the_whole_matrix(k, judge);
        }
        loop {
            let (found, is_converged) = Search::new(&self, k)?.run(judge)?;
            // A block finds only as many copies of a repeated eigenvalue as it is wide.
            let are_equal = |a: f64, b: f64| {
                a - b <= 10.0 * (self.tolerance * a.abs() + RESOLUTION * found.values[0].abs())
            };
            let may_hide_more = |run: &[f64]| {
                are_equal(run[0], run[self.block - 1]) && !are_equal(run[0], found.values[k - 1])
            };
            if !is_converged || !found.values.windows(self.block).any(may_hide_more) {
                return Ok(found);
            }
            self.block = (4 * self.block).min(k.next_multiple_of(4));
        }
    }

    fn through_the_whole_matrix(&self, k: usize, judge: Judge) -> Result<Eigenpairs> {
        let mut whole = Array2::eye(self.dimension);
        for mut columns in whole.axis_chunks_iter_mut(Axis(1), PANEL) {
            let images = (self.apply)(&columns.as_standard_layout().into_owned());
            columns.assign(&images);
        }
        let found =
            Eigenpairs::first(linalg::symmetric_eigen(((&whole + &whole.t()) / 2.0).view())?, k);
        judge(&found.values, 0.0).map(|_| found)
    }
}

struct Search<'a> {
    settings: &'a Lanczos<'a>,
    k: usize,
    basis: Basis,
    /// The operator within the basis; only the lower triangle is kept.
    projected: Array2<f64>,
    /// The block that joins the basis next, and the one before it unless there was a restart.
    newest: Array2<f64>,
    previous: Option<Array2<f64>>,
    /// Whether to purge the next block, since this one had drifted.
    must_purge: bool,
}

impl<'a> Search<'a> {
    fn new(settings: &'a Lanczos<'a>, k: usize) -> Result<Self> {
        let &Lanczos { dimension, block, .. } = settings;
        let room = (5 * k + 24 * block).min(dimension - block);
        let mut newest =
            Array2::from_shape_simple_fn((dimension, block), random_directions(dimension, 0));
        orthonormalize(&mut newest, 1, |_, is_done| is_done)?;
        let projected = Array2::zeros((room + block, room + block));
        Ok(Self {
            settings,
            k,
            basis: Basis::new(dimension),
            projected,
            newest,
            previous: None,
            must_purge: false,
        })
    }

    /// The best pairs that were found, and whether they met the tolerance.
    fn run(mut self, judge: Judge) -> Result<(Eigenpairs, bool)> {
        let (k, block) = (self.k, self.settings.block);
        let mut next_check = 2 * k + 2 * block;
        loop {
            self.step()?;
            let size = self.basis.size;
            let is_full = size + 2 * block > self.projected.nrows();
            if size < next_check && !is_full {
                continue;
            }
            let within =
                Array2::from_shape_fn((size, size), |(i, j)| self.projected[[i.max(j), i.min(j)]]);
            let Spectrum { values, vectors } = linalg::symmetric_eigen(within.view())?;
            // Each Ritz vector's residual is the next block times its column of this.
            let couplings = self
                .projected
                .slice(s![size..size + block, size - block..size])
                .dot(&vectors.slice(s![.., size - block..]).t());
            let noise =
                RESOLUTION * values[0].abs().max(values[size - 1].abs()).max(f64::MIN_POSITIVE);
            let error = |c: usize| {
                (couplings.column(c).pow2().sum().sqrt() - noise).max(0.0)
                    / values[c].abs().max(noise)
            };
            let worst = (0..k).map(error).fold(0.0, f64::max);
            let is_converged = worst <= self.settings.tolerance;
            if judge(&values[..k], worst)?.is_break() || is_converged {
                let vectors = self.basis.times(vectors.slice(s![..k, ..]).t());
                return Ok((Eigenpairs { values: values[..k].into(), vectors }, is_converged));
            }
            if is_full {
                let kept = k + (size - k) / 4;
                self.basis = self.basis.turned(vectors.slice(s![..kept, ..]).t());
                self.projected.fill(0.0);
                self.projected
                    .slice_mut(s![..kept, ..kept])
                    .diag_mut()
                    .assign(&aview1(&values[..kept]));
                self.projected
                    .slice_mut(s![kept..kept + block, ..kept])
                    .assign(&couplings.slice(s![.., ..kept]));
                self.previous = None;
            }
            // A check costs an eigendecomposition, so there are few while the end is far off.
            let is_near = worst < 1e4 * self.settings.tolerance;
            next_check = self.basis.size + (size / if is_near { 24 } else { 6 }).max(block);
        }
    }

    fn step(&mut self) -> Result<()> {
        let (first, block) = (self.basis.size, self.settings.block);
        let (own, mut w) = (first..first + block, (self.settings.apply)(&self.newest));
        if let Some(previous) = &self.previous {
            let known = -&self.projected.slice(s![own.clone(), first - block..first]);
            add_times(&Matrix::dense(previous.view()), known.t(), &mut w);
        }
        let along = cross(&self.newest, &w);
        add_times(&Matrix::dense(self.newest.view()), (-&along).view(), &mut w);
        self.projected.slice_mut(s![own.clone(), own.clone()]).assign(&along);
        self.basis.push(&self.newest);

        let was_purged =
            self.must_purge || self.previous.is_none() || self.settings.tolerance < 1e-9;
        if was_purged {
            self.basis.purge(&mut w);
        }
        let (limit, mut has_drifted) = ((1e-2 * self.settings.tolerance).max(1e-14), false);
        let coupling = orthonormalize(&mut w, first as u64 + 2, |w, is_orthonormal| {
            let is_done = is_orthonormal && self.basis.drift(w) <= limit;
            if !is_done {
                self.basis.purge(w);
                has_drifted = true;
            }
            is_done
        })?;
        // Drift feeds on the last two blocks, so both must be clean.
        self.must_purge = has_drifted && !was_purged;
        self.projected.slice_mut(s![own.end..own.end + block, own]).assign(&coupling);
        self.previous = Some(std::mem::replace(&mut self.newest, w));
        Ok(())
    }
}

/// Orthonormal columns.
struct Basis {
    panels: Vec<Array2<f64>>,
    size: usize,
    /// A random sum of them. What is orthogonal to it is, almost surely, orthogonal to each.
    probe: Array2<f64>,
}

impl Basis {
    fn new(dimension: usize) -> Self {
        Self { panels: Vec::new(), size: 0, probe: Array2::zeros((dimension, 1)) }
    }

    fn push(&mut self, block: &Array2<f64>) {
        let (rows, width) = block.dim();
        let weights =
            Array2::from_shape_simple_fn((width, 1), random_directions(1, self.size as u64));
        add_times(&Matrix::dense(block.view()), weights.view(), &mut self.probe);
        let mut done = 0;
        while done < width {
            let place = self.size % PANEL;
            if place == 0 {
                self.panels.push(kernel::zeros((rows, PANEL)));
            }
            let count = (width - done).min(PANEL - place);
            let from = Matrix::dense(block.view());
            let panel =
                self.panels[self.size / PANEL].as_slice_mut().expect("a new array is row-major");
            let copy = |(): &mut (), from: &Block, panel: &mut [f64]| {
                for (to, from) in
                    panel.chunks_exact_mut(PANEL).zip(from.stored().chunks_exact(width))
                {
                    to[place..place + count]
                        .iter_mut()
                        .zip(&from[done..])
                        .for_each(|(to, from)| *to = *from);
                }
            };
            Pass::new(&from, PANEL).fold_into(panel, || (), copy, |(), ()| ());
            (done, self.size) = (done + count, self.size + count);
        }
    }

    fn drift(&self, block: &Array2<f64>) -> f64 {
        cross(block, &self.probe).fold(0.0, |most, x| x.abs().max(most))
    }

    /// Takes the parts within the basis out of the columns of `w`.
    fn purge(&self, w: &mut Array2<f64>) {
        for panel in &self.panels {
            add_times(&Matrix::dense(panel.view()), (-cross(w, panel)).t(), w);
        }
    }

    fn times(&self, factor: ArrayView2<f64>) -> Array2<f64> {
        let (width, mut product) =
            (factor.ncols(), kernel::zeros((self.probe.nrows(), factor.ncols())));
        let mut padded = Vec::from_iter(factor.iter().copied());
        padded.resize(self.panels.len() * PANEL * width, 0.0);
        // All panels add to a run of rows while it is in cache.
        let add = |(): &mut (), block: &Block, out: &mut [f64]| {
            for (panel, factor) in self.panels.iter().zip(padded.chunks(PANEL * width)) {
                let rows =
                    panel.slice(s![block.range(), ..]).to_slice().expect("a panel is row-major");
                kernel::add_product(rows, PANEL, factor, out);
            }
        };
        let (first, out) = (
            Matrix::dense(self.panels[0].view()),
            product.as_slice_mut().expect("a new array is row-major"),
        );
        Pass::new(&first, width).fold_into(out, || (), add, |(), ()| ());
        product
    }

    fn turned(&self, factor: ArrayView2<f64>) -> Self {
        let mut turned = Self::new(self.probe.nrows());
        factor
            .axis_chunks_iter(Axis(1), PANEL)
            .for_each(|columns| turned.push(&self.times(columns)));
        turned
    }
}
