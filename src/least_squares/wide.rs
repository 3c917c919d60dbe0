//! With more columns than rows, w = Aᵀu where (AAᵀ + α·I)·u = b: a smaller system.

use ndarray::{Array2, aview1};

use super::minimum_norm::MinimumNorm;
use super::refinement::RECOVERABLE_DIGITS;
use super::{Problem, System};
use crate::error::Result;
use crate::linalg::GramInverse;
use crate::matrix::{Centered, Data, Target};
use crate::model::Coefficients;
use crate::optimizer::{Factorization, Report};

pub(crate) struct Wide<'a> {
    x: Centered<'a>,
    targets: Vec<Target>,
    /// The scale of each row of A.
    scales: Vec<f64>,
    gram: Array2<f64>,
    /// Made when the Gram matrix first proves too ill-conditioned.
    orthogonal: Option<MinimumNorm>,
}

impl<'a> Wide<'a> {
    pub(super) fn new(problem: &Problem<'a>) -> Result<Self> {
        let data = problem.data;
        let x = Centered::new(data.input(), data.row_weights(), problem.model.fit_intercept)?;
        let gram = x.row_gram();
        Self::with_gram(data, x, gram)
    }

    /// Solves a `problem` whose AAᵀ is known.
    pub fn solve_with(
        problem: &Problem<'a>,
        (x, gram): (Centered<'a>, Array2<f64>),
        params: &mut Coefficients,
    ) -> Result<Report> {
        Self::with_gram(problem.data, x, gram)?.solve(problem, params)
    }

    fn with_gram(data: &Data, x: Centered<'a>, mut gram: Array2<f64>) -> Result<Self> {
        let mut scales = Vec::new();
        x.weights.scales(0..x.x.rows(), &mut scales);
        if x.center {
            // Centring leaves AAᵀ singular along the scales. b has no part there, so fill it in.
            let fill = gram.diag().sum() / scales.len() as f64;
            for (mut row, scale) in gram.rows_mut().into_iter().zip(&scales) {
                row.scaled_add(fill * scale, &aview1(&scales));
            }
        }
        Ok(Self { targets: x.targets(data.targets())?, x, scales, gram, orthogonal: None })
    }

    /// w for each b. A later round solves for what is left of b, by the data itself.
    fn refined(
        &self,
        inverse: &GramInverse,
        alpha: f64,
        each_b: &[Vec<f64>],
    ) -> Result<Vec<Vec<f64>>> {
        let b = Array2::from_shape_fn((self.x.x.rows(), each_b.len()), |(i, c)| each_b[c][i]);
        let solve = |mut left: Array2<f64>| {
            for mut column in left.columns_mut() {
                let solved = inverse.solve(&column.to_vec());
                column.assign(&aview1(&solved));
            }
            left
        };
        let mut u = solve(b.clone());
        let mut w = self.x.transposed_times(u.view());
        // Each round leaves about the condition number times ε of the error.
        for _ in [1e4, 1e8].iter().filter(|&&condition| inverse.condition > condition) {
            let correction = solve(&b - self.x.times(w.view())? - &u * alpha);
            w += &self.x.transposed_times(correction.view());
            u += &correction;
        }
        Ok(w.columns().into_iter().map(|w| w.to_vec()).collect())
    }
}

impl System for Wide<'_> {
    fn solve(&mut self, problem: &Problem, params: &mut Coefficients) -> Result<Report> {
        let (x, alpha) = (&self.x, problem.penalty.l2);
        let noise = x.moments.noise(x.x);
        let worst = noise.iter().copied().fold(0.0, f64::max);
        let row_noise: Vec<f64> = self.scales.iter().map(|scale| scale * worst).collect();
        let each_b: Vec<Vec<f64>> = self.targets.iter().map(|y| x.scaled(y)).collect();

        let by_gram = GramInverse::of_gram(&self.gram, alpha, &row_noise, RECOVERABLE_DIGITS);
        let (method, rank, each_w) = match by_gram {
            Some(inverse) => {
                let each_w = self.refined(&inverse, alpha, &each_b)?;
                let rank = inverse.columns().len().saturating_sub(usize::from(x.center));
                (Factorization::Cholesky, rank, each_w)
            }
            None => {
                let solver = match &mut self.orthogonal {
                    Some(solver) => solver,
                    none => {
                        let columns = x.dense_columns();
                        none.insert(MinimumNorm::new(columns, each_b, &noise)?)
                    }
                };
                (Factorization::Qr, solver.qr.basis.len(), solver.solve(alpha))
            }
        };
        let outputs =
            each_w.iter().zip(&self.targets).map(|(w, y): (&Vec<f64>, _)| (&w[..], y.mean));
        *params = Coefficients::through_means(outputs, &x.moments);
        Ok(super::report(problem, method, problem.value(params)?, rank))
    }
}
