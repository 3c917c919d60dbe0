//! The normal equation as it is written: a system with a row for each column of x.

use ndarray::s;

use super::minimum_norm::MinimumNorm;
use super::refinement::{self, RECOVERABLE_DIGITS, Solution};
use super::{Problem, System};
use crate::error::Result;
use crate::kernel::dot;
use crate::linalg::GramInverse;
use crate::matrix::{Centered, Covariance};
use crate::model::Coefficients;
use crate::optimizer::{Factorization, Report};

pub(super) struct Tall {
    summary: Covariance,
    noise: Vec<f64>,
    /// Made when the Gram matrix first proves too ill-conditioned.
    orthogonal: Option<MinimumNorm>,
}

impl Tall {
    pub fn new(problem: &Problem) -> Result<Self> {
        let summary = Covariance::of_data(problem.data, problem.model.fit_intercept)?;
        Ok(Self { noise: summary.moments.noise(problem.data.input()), summary, orthogonal: None })
    }

    fn factorise(&self, problem: &Problem) -> Result<MinimumNorm> {
        let (data, moments) = (problem.data, self.summary.moments.clone());
        let (x, weights, center) = (data.input(), data.row_weights(), problem.model.fit_intercept);
        let centered = Centered { x, weights, moments, center };
        let factor = centered.triangular_factor(&centered.targets(data.targets())?);
        let columns = factor.slice(s![.., ..x.columns()]).reversed_axes();
        let each_b = factor.columns().into_iter().skip(x.columns()).map(|b| b.to_vec());
        MinimumNorm::new(columns.as_standard_layout().into_owned(), each_b.collect(), &self.noise)
    }
}

impl System for Tall {
    fn solve(&mut self, problem: &Problem, params: &mut Coefficients) -> Result<Report> {
        let alpha = problem.penalty.l2;
        let by_gram =
            GramInverse::of_gram(&self.summary.xx, alpha, &self.noise, RECOVERABLE_DIGITS);
        if by_gram.is_none() && self.orthogonal.is_none() {
            self.orthogonal = Some(self.factorise(problem)?);
        }
        let Covariance { moments, targets, .. } = &self.summary;
        let (method, rank, each_w, inverse) = match (by_gram, &self.orthogonal) {
            (Some(inverse), _) => {
                let each_w = targets.iter().map(|y| inverse.solve(&y.xy)).collect();
                (Factorization::Cholesky, inverse.columns().len(), each_w, Some(inverse))
            }
            (None, solver) => {
                let solver = solver.as_ref().expect("it was made above");
                // Refinement needs one right answer to head for.
                let is_unique = solver.qr.dependent.iter().all(|&j| moments.variances[j] == 0.0);
                let inverse = (is_unique && alpha == 0.0).then(|| GramInverse::of_qr(&solver.qr));
                (Factorization::Qr, solver.qr.basis.len(), solver.solve(alpha), inverse)
            }
        };

        let (means, mut solutions, mut loss) = (moments.means(), Vec::new(), 0.0);
        for (output, (w, y)) in Vec::into_iter(each_w).zip(targets).enumerate() {
            let mut solution = Solution { b: y.mean - dot(&w, &means), w };
            if let Some(inverse) = &inverse
                && refinement::is_needed(problem, inverse, &means, &solution)
            {
                refinement::refine(problem, (inverse, moments), output, &mut solution);
            }
            let w = &solution.w;
            loss += 0.5 * (y.variance - dot(w, &y.xy) - alpha * dot(w, w));
            solutions.push(solution);
        }
        // Around the means, the residuals keep their digits under any offset.
        let through_means = solutions.iter().zip(targets).map(|(s, y)| (&s.w[..], y.mean));
        let centered = Coefficients::through_means(through_means, moments);
        let loss = if inverse.is_some_and(|own| own.condition < 1e6) { loss } else { f64::NAN };
        let value = problem.value_near(&centered, loss, self.summary.loss_at_zero())?;
        *params = Coefficients::from_outputs(solutions.iter().map(|s| (&s.w[..], s.b)), None);
        Ok(super::report(problem, method, value, rank))
    }
}
