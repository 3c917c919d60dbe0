//! The range of an axis, and the labels of its ticks.

use std::ops::Range;

use super::Plot;
use crate::error::{Error, Result};

pub(super) struct Scale {
    is_logarithmic: bool,
    /// In logarithms, if the scale is.
    pub range: Range<f64>,
}

impl Scale {
    /// The scale of the horizontal (0) or vertical (1) axis, with a margin.
    pub fn new(plot: &Plot, axis: usize) -> Result<Self> {
        let values = || {
            plot.series
                .iter()
                .flat_map(|series| series.points.iter().map(move |point| point[axis]).enumerate())
        };
        if let Some((row, value)) = values().find(|(_, value)| !value.is_finite()) {
            return Err(Error::NonFiniteMatrix { row, column: axis, value });
        }
        if values().any(|(_, value)| value.abs() > 1e150) {
            return Err(Error::ColumnScale { column: axis });
        }
        let is_logarithmic = plot.is_logarithmic[axis] && values().all(|(_, value)| value > 0.0);
        let scale = Self { is_logarithmic, range: 0.0..1.0 };
        let places = || values().map(|(_, value)| scale.place(value));
        let Some((low, high)) = places().reduce(f64::min).zip(places().reduce(f64::max)) else {
            return Ok(scale);
        };
        // The search for ticks does not end on a range that is lost in rounding.
        let size = low.abs().max(high.abs()).max(f64::from(is_logarithmic));
        let margin = if high - low > (1e-12 * size).max(1e-150) {
            0.05 * (high - low)
        } else {
            (0.1 * size).max(1e-3)
        };
        Ok(Self { range: low - margin..high + margin, ..scale })
    }

    pub fn place(&self, value: f64) -> f64 {
        if self.is_logarithmic { value.log10() } else { value }
    }

    pub fn length(&self) -> f64 {
        self.range.end - self.range.start
    }

    /// Widens the range around its middle.
    pub fn widen_to(&mut self, length: f64) {
        let more = 0.5 * (length - self.length()).max(0.0);
        self.range = self.range.start - more..self.range.end + more;
    }

    /// The most ticks to draw. Over several decades, these fall on whole ones.
    pub fn ticks(&self) -> usize {
        if self.is_logarithmic && self.length() >= 2.0 {
            (self.length() as usize + 2).min(10)
        } else {
            10
        }
    }

    /// With just the digits that tell one tick from the next.
    pub fn label(&self, place: f64) -> String {
        let value = if self.is_logarithmic { 10_f64.powf(place) } else { place };
        let step = if self.is_logarithmic {
            value * (0.1 * self.length()).min(0.1)
        } else {
            self.length() / 50.0
        };
        if value.abs() < step {
            return "0".into();
        }
        let digits = (value.abs().log10().floor() - step.log10().floor()).clamp(0.0, 15.0) as usize;
        let rounded: f64 = format!("{value:.digits$e}").parse().unwrap_or(value);
        if (1e-4..1e7).contains(&rounded.abs()) {
            rounded.to_string()
        } else {
            format!("{rounded:e}")
        }
    }
}
