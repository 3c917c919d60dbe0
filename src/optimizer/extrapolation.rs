//! Speeds up a slow fixed-point iteration by stepping on past each result (Ang and Gillis, 2019).

/// Rounds over which progress is averaged, since a round after a setback gains little.
const WINDOW: usize = 5;

pub(crate) struct Extrapolation {
    /// The share of the last move to add, and the most that it may grow to.
    share: f64,
    ceiling: f64,
    /// The objective after each round.
    values: Vec<f64>,
    has_failed: bool,
    /// The objective that counts as zero.
    negligible: f64,
    previous: Vec<f64>,
}

impl Extrapolation {
    pub fn new(start: &[f64], negligible: f64) -> Self {
        Self {
            share: 0.5,
            ceiling: 1.0,
            values: Vec::new(),
            has_failed: false,
            negligible,
            previous: start.into(),
        }
    }

    /// Records a round's objective, and returns the share of it that a round now removes.
    pub fn record(&mut self, value: f64) -> f64 {
        self.has_failed = self.values.last().is_some_and(|&last| value > last);
        self.values.push(value);
        let Some(recent) = self.values.last_chunk::<{ WINDOW + 1 }>() else { return f64::INFINITY };
        let [least, most] = [f64::min, f64::max].map(|end| recent.iter().copied().fold(value, end));
        (most - least) / (WINDOW as f64 * (least + self.negligible).max(f64::MIN_POSITIVE))
    }

    /// Moves a round's result on, to where the next round starts. `limit` gets each old and new value.
    pub fn advance(&mut self, result: &mut [f64], limit: impl Fn(f64, f64) -> f64) {
        if self.has_failed {
            (self.ceiling, self.share) = (self.share, self.share / 1.5);
            return self.previous.copy_from_slice(result);
        }
        for (value, previous) in result.iter_mut().zip(&mut self.previous) {
            let reached = *value;
            *value = limit(reached, reached + self.share * (reached - *previous));
            *previous = reached;
        }
        (self.share, self.ceiling) =
            ((1.1 * self.share).min(self.ceiling), (1.02 * self.ceiling).min(1.0));
    }
}
