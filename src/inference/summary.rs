//! The table of coefficients that linear and logistic summaries share.

use std::fmt;

use ndarray::{Array2, ArrayView2};

use super::distributions::{f_tail, t_bound, two_sided_t_tail};
use crate::error::{Error, Result, require};

/// A fit with the uncertainty of its coefficients. Print it for a table.
///
/// Weights count as repeated rows, so they add to the degrees of freedom.
#[derive(Clone, Debug)]
pub struct Summary<Fit, Statistics> {
    pub(super) fit: Fit,
    pub(super) statistics: Statistics,
    pub(super) table: Table,
}

#[derive(Clone, Debug)]
pub(super) struct Table {
    names: Vec<String>,
    /// The intercept, if there is one, and then the coefficients.
    estimates: Vec<f64>,
    /// Classical, then robust.
    covariances: [Array2<f64>; 2],
    tests: [Test; 2],
    pub is_robust: bool,
    pub level: f64,
    /// Of the t distribution; infinite for the normal one.
    pub freedom: f64,
}

/// One row of the table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Term {
    /// `intercept`, or the column's name: `x0`, `x1`, … unless [`Summary::names`] gave others.
    pub name: String,
    /// The coefficient.
    pub estimate: f64,
    /// Its standard error.
    pub standard_error: f64,
    /// Their ratio: t for least squares, z for logistic regression.
    pub statistic: f64,
    /// The chance of a ratio this far from zero, on either side, if the coefficient is zero.
    pub p_value: f64,
    /// The confidence interval.
    pub interval: [f64; 2],
}

/// A test of every coefficient but the intercept being zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Test {
    /// F for least squares. For logistic regression χ²: the likelihood ratio's, or Wald's if robust.
    pub statistic: f64,
    /// The number of coefficients tested.
    pub degrees_of_freedom: usize,
    /// The chance of a statistic this large if they are all zero.
    pub p_value: f64,
}

impl Table {
    /// `chi_squares` are the overall tests' statistics before any division by their freedom.
    pub fn new(
        (intercept, coefficients): (Option<f64>, &[f64]),
        covariances: [Array2<f64>; 2],
        chi_squares: [f64; 2],
        freedom: f64,
    ) -> Self {
        let p = coefficients.len();
        let test = |chi_square: f64| Test {
            statistic: if freedom.is_finite() { chi_square / p as f64 } else { chi_square },
            degrees_of_freedom: p,
            p_value: f_tail(chi_square / p as f64, [p as f64, freedom]),
        };
        Self {
            names: (0..p).map(|j| format!("x{j}")).collect(),
            estimates: intercept.iter().chain(coefficients).copied().collect(),
            covariances,
            tests: chi_squares.map(test),
            is_robust: false,
            level: 0.95,
            freedom,
        }
    }
}

impl<Fit, Statistics> Summary<Fit, Statistics> {
    /// Names the columns of x. It fails unless there is one name for each.
    pub fn names(mut self, names: impl IntoIterator<Item: ToString>) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
        let (expected, found) = (self.table.names.len(), names.len());
        if found != expected {
            return Err(Error::WrongCount { input: "names", expected, found });
        }
        self.table.names = names;
        Ok(self)
    }

    /// Switches to standard errors and tests that hold when the variance differs from row to row:
    /// White's, with the factor n/(n − k) for least squares (HC1) and without it otherwise (HC0).
    #[must_use]
    pub fn robust(mut self) -> Self {
        self.table.is_robust = true;
        self
    }

    /// Sets the level of every interval, which is 0.95 at first. It must be between 0 and 1.
    pub fn confidence(mut self, level: f64) -> Result<Self> {
        require(level > 0.0 && level < 1.0, "confidence", level, "above 0 and below 1")?;
        self.table.level = level;
        Ok(self)
    }

    /// The fit, to predict with.
    pub fn fit(&self) -> &Fit {
        &self.fit
    }

    /// How well the model fits as a whole.
    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    /// Whether the columns together explain anything.
    pub fn overall_test(&self) -> Test {
        self.table.tests[usize::from(self.table.is_robust)]
    }

    /// The covariance of the estimates, in the order of [`terms`](Self::terms).
    pub fn covariance(&self) -> ArrayView2<'_, f64> {
        self.table.covariances[usize::from(self.table.is_robust)].view()
    }

    /// The intercept, if one was fitted, and then each column.
    pub fn terms(&self) -> Vec<Term> {
        let Table { names, estimates, level, freedom, .. } = &self.table;
        let bound = t_bound(*level, *freedom);
        let intercept = (estimates.len() > names.len()).then(|| "intercept".to_string());
        let term = |((name, &estimate), variance): ((String, &f64), &f64)| {
            let standard_error = variance.max(0.0).sqrt();
            let statistic = estimate / standard_error;
            let interval = [-bound, bound].map(|bound| estimate + bound * standard_error);
            Term {
                name,
                estimate,
                standard_error,
                statistic,
                p_value: two_sided_t_tail(statistic, *freedom),
                interval,
            }
        };
        let names = intercept.into_iter().chain(names.iter().cloned());
        names.zip(estimates).zip(self.covariance().diag()).map(term).collect()
    }

    /// Writes a line for each term: its usual figures, and then the `last` ones under their `titles`.
    pub(super) fn write_terms(
        &self,
        f: &mut fmt::Formatter,
        titles: &[&str],
        last: impl Fn(&Term) -> Vec<f64>,
    ) -> fmt::Result {
        let (terms, tail) = (self.terms(), 50.0 * (1.0 - self.table.level));
        let width = terms.iter().map(|term| term.name.chars().count()).max().unwrap_or(0);
        let error = if self.table.is_robust { "robust s.e." } else { "std. error" };
        let statistic = if self.table.freedom.is_finite() { "t" } else { "z" };
        let ends = [tail, 100.0 - tail].map(|end| format!("{}%", (end * 1e6).round() / 1e6));
        write!(f, "{:width$}", "")?;
        for title in ["estimate", error, statistic, "p"]
            .iter()
            .chain(titles)
            .copied()
            .chain(ends.iter().map(String::as_str))
        {
            write!(f, " {title:>11}")?;
        }
        for term in &terms {
            write!(f, "\n{:width$}", term.name)?;
            for figure in [term.estimate, term.standard_error, term.statistic, term.p_value]
                .into_iter()
                .chain(last(term))
            {
                write!(f, " {:>11}", rounded(figure))?;
            }
        }
        writeln!(f)
    }
}

/// At least four significant digits.
pub(crate) fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e7 => format!("{value:.*}", (3.0 - size.log10().floor()).max(1.0) as usize),
        _ => format!("{value:.3e}"),
    }
}
