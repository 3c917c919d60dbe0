//! Finds out whether the maximum-likelihood classifier exists (Albert and Anderson, 1984).
//!
//! A margin is a row's own score less a rival class's. There is no maximum exactly when some
//! direction of the coefficients lowers no margin and raises one: the likelihood then rises along
//! it for ever, and a search stops only because the gains become too small to see. By then the
//! coefficients lie far out along that direction. So start from them, remove every negative margin
//! by least squares, and see whether a positive one is left.

use std::ops::ControlFlow;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::loss::{Class, Loss};
use crate::matrix::Data;
use crate::model::{Coefficients, Linear, Model};
use crate::optimizer::{GradientDescent, Objective, Optimizer, Progress};
use crate::prior::Flat;

/// Beyond this margin a rival's odds are under 1 in 1,000.
const DECIDED: f64 = 7.0;
/// A margin within this of zero is zero.
const LEVEL: f64 = 1e-4;

pub(super) fn check(
    model: &Linear<Class>,
    data: &Data<Class>,
    fitted: &Coefficients,
) -> Result<()> {
    if margins(model, data, fitted)?.iter().all(|&margin| margin < DECIDED) {
        return Ok(());
    }
    let flat_enough = |progress: &Progress| match progress.objective < 1e-18 {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let mut direction = fitted.clone();
    let objective =
        Objective::new((model, &Shortfall, &Flat), data, Some(std::sync::Arc::new(flat_enough)))?;
    GradientDescent::new().steps(2000).minimize(&objective, &mut direction)?;
    let margins = margins(model, data, &direction)?;
    match margins.indexed_iter().find(|(_, margin)| **margin > 0.1) {
        Some(((row, _), _)) if margins.iter().all(|&m| m > -LEVEL) => {
            Err(Error::Separation { row })
        }
        _ => Ok(()),
    }
}

/// The same from `rough` coefficients, which are not yet far out along any direction.
pub(super) fn check_by_descent(
    model: &Linear<Class>,
    loss: &impl Loss<f64, Class>,
    data: &Data<Class>,
    mut rough: Coefficients,
) -> Result<()> {
    if loss.attains_minimum() {
        return Ok(());
    }
    let objective = Objective::new((model, loss, &Flat), data, None)?;
    GradientDescent::new().steps(200).minimize(&objective, &mut rough)?;
    check(model, data, &rough)
}

/// The least and the greatest margin of rows that come in batches, and the row of the greatest.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Margins {
    least: f64,
    greatest: f64,
    row: u64,
}

impl Margins {
    pub fn of(model: &Linear<Class>, data: &Data<Class>, params: &Coefficients) -> Result<Self> {
        let mut all = Self::default();
        for ((row, _), &margin) in margins(model, data, params)?.indexed_iter() {
            all.merge(Self { least: margin, greatest: margin, row: 0 }, row as u64);
        }
        Ok(all)
    }

    /// Adds rows that count from `first_row`.
    pub fn merge(&mut self, other: Self, first_row: u64) {
        self.least = self.least.min(other.least);
        if other.greatest > self.greatest {
            (self.greatest, self.row) = (other.greatest, first_row.saturating_add(other.row));
        }
    }

    /// Fails if the coefficients are themselves such a direction, or if Newton's method
    /// `is_drifting` along one.
    pub fn check(&self, is_drifting: bool) -> Result<()> {
        match self.greatest > DECIDED && (self.least >= 0.0 || is_drifting) {
            true => Err(Error::Separation { row: self.row as usize }),
            false => Ok(()),
        }
    }
}

/// A row of margins for each row of data; zeros if it has no weight.
fn margins(
    model: &Linear<Class>,
    data: &Data<Class>,
    params: &Coefficients,
) -> Result<Array2<f64>> {
    let mut scores = model.predict(params, data.input())?;
    for (i, mut row) in scores.rows_mut().into_iter().enumerate() {
        let row = row.as_slice_mut().expect("scores are row-major");
        to_margins(row, data.targets()[i]);
        if data.weight(i) == 0.0 {
            row.fill(0.0);
        }
    }
    Ok(scores)
}

fn to_margins(scores: &mut [f64], class: Class) {
    match scores {
        [log_odds] if class == 0 => *log_odds = -*log_odds,
        [_] => {}
        _ => {
            let own = scores[class as usize];
            scores.iter_mut().for_each(|score| *score = own - *score);
        }
    }
}

/// Half the sum of the squares of the negative margins.
struct Shortfall;

impl Loss<f64, Class> for Shortfall {
    fn evaluate(&self, scores: &[f64], classes: &[Class], values: &mut [f64], slopes: &mut [f64]) {
        slopes.copy_from_slice(scores);
        let rows = slopes.chunks_mut(scores.len() / classes.len()).zip(values);
        for (&class, (row, value)) in classes.iter().zip(rows) {
            to_margins(row, class);
            row.iter_mut().for_each(|margin| *margin = margin.min(0.0));
            *value = row.iter().map(|margin| 0.5 * margin * margin).sum();
            // The chain rule, back through `to_margins`.
            let total = row.iter().sum();
            row.iter_mut().for_each(|slope| *slope = -*slope);
            if row.len() > 1 || class == 1 {
                row[class as usize % row.len()] = total;
            }
        }
    }

    /// The margins that are not yet decided are those that may turn negative.
    fn curvature_hint(&self, scores: &[f64], classes: &[Class], _: &[f64], hints: &mut [f64]) {
        let (width, mut margins) = (scores.len() / classes.len(), scores.to_vec());
        for ((row, &class), hint) in margins.chunks_mut(width).zip(classes).zip(hints) {
            to_margins(row, class);
            let open = row.iter().filter(|&&margin| margin < DECIDED).count();
            // With several scores, the row's margin over itself is among them.
            *hint = (open - usize::from(width > 1)) as f64 / width as f64;
        }
    }
}
