//! Finds out whether the maximum-likelihood classifier exists (Albert and Anderson, 1984).
//!
//! A margin is a row's own score less a rival class's. There is no maximum exactly when some
//! direction of the coefficients lowers no margin and raises one: the likelihood then rises along
//! it for ever, and a search stops only because the gains become too small to see. By then the
//! margins that the direction raises are large. So take the fitted coefficients, flatten every other
//! margin to zero by least squares, and look at what is left.

use std::ops::ControlFlow;

use ndarray::Array2;

use crate::error::{Error, Result};
use crate::loss::{Class, Loss};
use crate::matrix::Data;
use crate::model::{Coefficients, Linear, Model};
use crate::optimizer::{GradientDescent, Objective, Optimizer, Progress};
use crate::prior::Flat;

/// Beyond this margin a rival's odds are under 1 in 1,000.
const DECIDED: f64 = 7.0;
/// A flattened margin within this of zero is zero.
const LEVEL: f64 = 1e-4;

pub(super) fn check(
    model: &Linear<Class>,
    data: &Data<Class>,
    fitted: &Coefficients,
) -> Result<()> {
    let (classes, weights) = (data.targets(), data.row_weights());
    let margins_at = |params: &Coefficients| -> Result<Array2<f64>> {
        let mut scores = model.predict(params, data.input())?;
        for (i, mut row) in scores.rows_mut().into_iter().enumerate() {
            let row = row.as_slice_mut().expect("scores are row-major");
            to_margins(row, classes[i]);
            if weights.share(i) == 0.0 {
                row.fill(0.0);
            }
        }
        Ok(scores)
    };
    let mut flatten =
        Flatten { contested: margins_at(fitted)?.mapv(|margin| margin < DECIDED), classes };
    let rows = data.clone().with_targets(Vec::from_iter(0..classes.len() as Class))?;
    let flat_enough = |progress: &Progress| match progress.objective < 1e-18 {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };

    while flatten.contested.iter().any(|&contested| !contested) {
        let mut direction = fitted.clone();
        let objective = Objective::new((model, &flatten, &Flat), &rows, Some(&flat_enough))?;
        (GradientDescent::new().steps(2000)).minimize(&objective, &mut direction)?;
        let margins = margins_at(&direction)?;
        let Some(((row, _), _)) = margins.indexed_iter().find(|(_, margin)| **margin > 1.0) else {
            break;
        };
        if margins.iter().all(|&margin| margin > -LEVEL) {
            return Err(Error::Separation { row });
        }
        // The direction harms these, so they are contested after all.
        let before = flatten.contested.clone();
        (flatten.contested)
            .zip_mut_with(&margins, |contested, &margin| *contested |= margin <= -LEVEL);
        if flatten.contested == before {
            break;
        }
    }
    Ok(())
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

/// Half the sum of the squares of the contested margins. Its targets are row numbers.
struct Flatten<'a> {
    contested: Array2<bool>,
    classes: &'a [Class],
}

impl Loss<f64, Class> for Flatten<'_> {
    fn evaluate(&self, scores: &[f64], rows: &[Class], values: &mut [f64], gradients: &mut [f64]) {
        gradients.copy_from_slice(scores);
        let outputs = gradients.chunks_mut(self.contested.ncols()).zip(values);
        for (&row, (slopes, value)) in rows.iter().zip(outputs) {
            let (class, contested) = (self.classes[row as usize], self.contested.row(row as usize));
            let own = if slopes.len() == 1 { 0.0 } else { slopes[class as usize] };
            for (slope, &contested) in slopes.iter_mut().zip(contested) {
                *slope = if contested { *slope - own } else { 0.0 };
            }
            *value = slopes.iter().map(|margin| 0.5 * margin * margin).sum();
            if slopes.len() > 1 {
                slopes[class as usize] = -slopes.iter().sum::<f64>();
            }
        }
    }

    fn curvature_hint(&self, _: &[f64], rows: &[Class], _: &[f64], hints: &mut [f64]) {
        let width = self.contested.ncols();
        for (&row, hint) in rows.iter().zip(hints) {
            let contested = self.contested.row(row as usize).into_iter().filter(|&&c| c);
            // With several scores, the row's own class is always marked.
            *hint = (contested.count() - usize::from(width > 1)) as f64 / width as f64;
        }
    }
}
