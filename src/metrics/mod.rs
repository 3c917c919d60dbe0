//! How good predictions are. The truth always comes first.
//!
//! ```
//! use tercet::prelude::*;
//!
//! assert_eq!(metrics::mean_absolute_error([1.0, 2.0], [1.5, 1.0])?, 0.75);
//! let (truth, predicted) = (["cat", "dog", "dog"], ["cat", "cat", "dog"]);
//! assert_eq!(metrics::recall(truth, predicted, &"dog")?, 0.5);
//! println!("{}", ConfusionMatrix::new(truth, predicted)?);
//! # Ok::<(), tercet::Error>(())
//! ```
//!
//! Each has the value of scikit-learn's function. Input that is empty, of two lengths or not finite
//! is an error.

mod classification;
mod clustering;
mod probabilities;
mod regression;

pub use self::classification::{ConfusionMatrix, accuracy, f1, precision, recall};
pub use self::clustering::{adjusted_rand_index, silhouette};
pub use self::probabilities::{Roc, RocPoint, log_loss, roc_auc};
pub use self::regression::{mean_absolute_error, mean_squared_error, r_squared};
use crate::error::{Error, Result};

/// Checks that there is a prediction for each of some true values.
pub(crate) fn check_pairs(truths: usize, predictions: usize) -> Result<()> {
    match truths {
        0 => Err(Error::Undefined { what: "a metric", when: "there are no rows" }),
        _ if truths == predictions => Ok(()),
        _ => Err(Error::WrongCount { input: "predictions", expected: truths, found: predictions }),
    }
}
