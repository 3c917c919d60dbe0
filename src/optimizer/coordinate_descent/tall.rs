//! Under squared loss the objective is one quadratic, which the Gram matrix holds whole.

use crate::error::Result;
use crate::loss::Squared;
use crate::matrix::{Covariance, Data};
use crate::model::{Coefficients, Linear};
use crate::optimizer::quadratic::Quadratic;
use crate::optimizer::{Monitor, Objective, Report};
use crate::prior::{Flat, Penalty};

pub(super) fn descend(
    data: &Data,
    center: bool,
    stages: Vec<(Penalty, Monitor)>,
    params: &mut Coefficients,
    visit: &mut dyn FnMut(&Coefficients, Report) -> Result<()>,
) -> Result<()> {
    let summary = Covariance::of_data(data, center)?;
    let (model, zeros) = (Linear::default(), vec![0.0; data.input().columns()]);
    let mut objective = Objective::new((&model, &Squared, &Flat), data, None)?;
    let gram = summary.xx.view();
    let downhill = summary.targets.iter().map(|y| y.xy.iter().map(|xy| -xy).collect());
    let start = |gradient| Quadratic::new(&gram, Penalty::default(), zeros.clone(), gradient);
    let mut outputs: Vec<_> = downhill.map(start).zip(&summary.targets).collect();

    for (penalty, mut monitor) in stages {
        objective.penalty = penalty;
        outputs.iter_mut().for_each(|(quadratic, _)| quadratic.restart(penalty));
        let (stop, loss) = loop {
            let (mut error, mut loss, mut value) = (0.0, 0.0, 0.0);
            for (quadratic, y) in &mut outputs {
                let scale = y.variance.max(f64::MIN_POSITIVE).sqrt();
                error = f64::max(error, quadratic.round(monitor.tolerance() * scale) / scale);
                let w = &quadratic.w;
                let change = (0..w.len()).map(|j| w[j] * (quadratic.slope(j) - y.xy[j]));
                loss += 0.5 * (y.variance + change.sum::<f64>()).max(0.0);
                value += penalty.value(w);
            }
            if let Some(stop) = monitor.after_iteration(loss + value, error)? {
                break (stop, loss);
            }
        };
        let each = outputs.iter().map(|(quadratic, y)| (&quadratic.w[..], y.mean));
        *params = Coefficients::through_means(each, &summary.moments);
        let value = objective.value_near(params, loss, summary.loss_at_zero())?;
        visit(params, monitor.report(stop, value))?;
    }
    Ok(())
}
