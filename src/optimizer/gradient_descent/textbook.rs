//! w ← w − η·∇, with a fixed η.

use crate::error::{Error, Result};
use crate::kernel::add_scaled;
use crate::optimizer::landscape::{Gauge, Landscape, Point};
use crate::optimizer::{Monitor, Report, Stop};
use crate::prior::Penalty;

/// With `whole_budget`, it does not look for convergence.
pub(super) fn descend(
    landscape: &mut dyn Landscape,
    start: Vec<f64>,
    rate: f64,
    whole_budget: bool,
    mut monitor: Monitor,
) -> Result<(Vec<f64>, Report)> {
    let mut point = Point::new(start);
    // The gauge only judges convergence, which a raw gradient cannot do on unscaled columns.
    let gauge = Gauge::new(landscape, &mut point)?;
    let (first_value, mut scratch) = (point.value, point.at.clone());
    let (l1, penalized) = landscape.l1();
    loop {
        add_scaled(-rate, &point.gradient, &mut point.at);
        for w in &mut point.at[..penalized] {
            *w = Penalty { l1, l2: 0.0 }.proximal(*w, rate);
        }
        landscape.evaluate(&mut point)?;

        let diverged = Error::Diverged { unit: "step", iteration: monitor.iterations() + 1 };
        let rise = (point.value - first_value) / first_value.abs();
        if !point.is_finite() || rise > 1e9 {
            return Err(diverged);
        }
        let mut error = f64::INFINITY;
        if !whole_budget {
            let length = gauge.step(&point, 1.0, &mut scratch);
            error = gauge.error(length, 1.0, point.value, gauge.resolution(&point, 1.0));
        }
        match monitor.after_iteration(point.value, error) {
            Ok(None) => {}
            // A bounded loss oscillates instead of overflowing, and ends above where it began.
            Ok(Some(Stop::BudgetSpent)) | Err(_) if rise > 1e-9 => return Err(diverged),
            Ok(Some(stop)) => return Ok((point.at, monitor.report(stop, point.value))),
            Err(error) => return Err(error),
        }
    }
}
