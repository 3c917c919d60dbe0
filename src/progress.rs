//! A progress bar for any fit.

use std::ops::ControlFlow;
use std::sync::Arc;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::estimator::Estimator;
use crate::optimizer::Progress;

const LENGTH: u64 = 10_000;

impl<M, L, O, P> Estimator<M, L, O, P> {
    /// Shows each fit's progress on standard error, if that is a terminal: a bar, the time left, the
    /// steps per second and the objective. It is cleared when the fit ends, and takes the place of
    /// any [callback](Self::on_progress). Needs the feature `progress`.
    pub fn show_progress(mut self) -> Self {
        // Folds are fitted side by side, and each gets a line.
        let lines = MultiProgress::new();
        self.watcher = Some(Arc::new(move || {
            let bar = lines.add(new_bar());
            Arc::new(move |progress: &Progress| {
                update(&bar, progress);
                ControlFlow::Continue(())
            })
        }));
        self
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {eta} left  {msg}");
    ProgressBar::new(LENGTH)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

fn update(bar: &ProgressBar, Progress { iteration, objective, fraction }: &Progress) {
    let rate = *iteration as f64 / bar.elapsed().as_secs_f64().max(1e-9);
    bar.set_message(format!("step {iteration}, {rate:.2}/s, objective {objective:.6}"));
    bar.set_position(fraction.map_or(bar.position(), |fraction| (fraction * LENGTH as f64) as u64));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_follows_the_share_that_is_done() {
        let bar = new_bar();
        update(&bar, &Progress::new(3, 0.5).with_fraction(0.25));
        assert_eq!(bar.position(), LENGTH / 4);
        assert!(
            bar.message().starts_with("step 3, ")
                && bar.message().ends_with("/s, objective 0.500000")
        );
    }
}
