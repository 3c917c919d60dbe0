//! Judging and choosing models on rows that they have not seen.
//!
//! [`Split`] holds some rows out once. [`Validation`] holds out each of some [`Folds`] in turn, for a
//! [`Score`], a search over settings or a learning curve.

mod scores;
mod splits;
mod validation;

pub use self::scores::{
    Accuracy, Auc, CrossEntropy, F1, MacroF1, MeanAbsoluteError, MeanSquaredError, RSquared, Score,
    Scores,
};
pub use self::splits::{Folds, Split};
pub use self::validation::{CurvePoint, Search, Validation};
