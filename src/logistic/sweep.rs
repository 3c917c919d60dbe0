//! What one pass over batches of rows adds up, on one machine or on many.

use std::marker::PhantomData;

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::labels::{MOST_CLASSES, distinct};
use super::separation::Margins;
use crate::error::{Error, Result, consistent, same_in_batches};
use crate::file::{Check, Checked, numbers};
use crate::kernel::Float;
use crate::loss::{Class, LogLoss};
use crate::matrix::{AsMatrix, AsVector, Data, Moments, Origin};
use crate::model::{Coefficients, Linear};
use crate::optimizer::{Bend, Expansion};

/// One pass of [`fit_batches`](crate::Estimator::fit_batches): it must be given every row once.
///
/// The first counts the classes and finds the means. Each later one sums the loss, its gradient and
/// its Hessian at some coefficients. To share the work, clone or serialise the sweep while it is
/// empty, add some of the rows to each copy, and [`merge`](Self::merge) those back.
///
/// # Errors
/// A batch that `fit` would refuse, other than one that is empty or of one class; one of another
/// width; a label that the first sweep did not meet. The sweep is then left as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sweep<F, C>(Checked<State<C>>, #[serde(skip)] PhantomData<F>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State<C> {
    request: Option<Request<C>>,
    tally: Option<Tally<C>>,
}

/// What a sweep after the first is to work out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Request<C> {
    pub model: Linear<Class>,
    pub classes: Vec<C>,
    /// The factor on the weight of each class's rows.
    pub factors: Vec<f64>,
    pub columns: usize,
    pub origin: Option<Origin>,
    #[serde(with = "numbers")]
    pub at: Vec<f64>,
    pub bend: Bend,
    pub wants_margins: bool,
}

/// What some rows come to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tally<C> {
    /// Sorted, each with the number and the weight of its rows that have any.
    pub classes: Vec<(C, u64, f64)>,
    pub columns: usize,
    rows: u64,
    /// An [`Expansion`]'s; in the first sweep, those of each column and then of its square.
    #[serde(with = "numbers")]
    pub means: Vec<f64>,
    pub margins: Margins,
}

impl<C> Check for State<C> {
    fn check(&self) -> Result<()> {
        let is_whole = |request: &Request<C>| {
            request.columns < request.at.len()
                && (2..=MOST_CLASSES).contains(&request.classes.len())
                && request.factors.len() == request.classes.len()
                && request.at.len() == request.expansion().parameters()
                && Origin::fits(request.origin.as_ref(), request.columns)
        };
        consistent(self.request.as_ref().is_none_or(is_whole), "coefficients for each class")?;
        let answers = |tally: &Tally<C>| {
            let of_columns = tally.columns.saturating_mul(2);
            tally.means.len()
                == self.request.as_ref().map_or(of_columns, |r| r.expansion().length())
        };
        consistent(self.tally.as_ref().is_none_or(answers), "a sum for each coefficient")
    }
}

impl<F: Float, C: Ord + Clone> Sweep<F, C> {
    pub(super) fn new(request: Option<Request<C>>) -> Self {
        Self(Checked(State { request, tally: None }), PhantomData)
    }

    pub(super) fn into_tally(self) -> Option<Tally<C>> {
        self.0.0.tally
    }

    /// Adds the rows of `x`, with a label for each.
    pub fn add(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
    ) -> Result<()> {
        self.add_batch(Data::batch(&x, labels.as_vector().len())?, labels.as_vector())
    }

    /// The same with a weight for each row. A weight of 2 is a repeated row.
    pub fn add_weighted(
        &mut self,
        x: impl AsMatrix<Elem = F>,
        labels: impl AsVector<Elem = C>,
        weights: impl AsVector<Elem: Float>,
    ) -> Result<()> {
        self.add_batch(
            Data::weighted_batch(&x, labels.as_vector().len(), &weights)?,
            labels.as_vector(),
        )
    }

    /// Adds all the rows that a copy of this sweep has seen. It fails for another sweep's copy.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        consistent(self.0.request == other.0.request, "copies of one sweep to merge")?;
        other.0.tally.clone().map_or(Ok(()), |tally| self.absorb(tally))
    }

    fn add_batch(&mut self, data: Option<Data>, labels: ArrayView1<C>) -> Result<()> {
        let Some(data) = data else { return Ok(()) };
        let (classes, indices) = distinct(labels, data.weights())?;
        let data = data.with_targets(indices)?;
        let tally = match &self.0.request {
            None => Tally::census(&data, classes)?,
            Some(request) => request.answer(data, &classes)?,
        };
        self.absorb(tally)
    }

    fn absorb(&mut self, other: Tally<C>) -> Result<()> {
        match &mut self.0.0.tally {
            Some(own) => own.merge(other)?,
            none => *none = Some(other),
        }
        Ok(())
    }
}

impl<C> Request<C> {
    pub fn expansion(&self) -> Expansion {
        let scores = Linear::scores_for(self.classes.len());
        Expansion { columns: self.columns, scores, bend: self.bend }
    }

    pub fn params(&self) -> Coefficients {
        Coefficients::from_flat(self.at.clone(), self.expansion().scores, self.origin.clone())
    }
}

impl<C: Ord + Clone> Request<C> {
    /// For `data` whose targets count in its own `classes`.
    fn answer(&self, data: Data<Class>, classes: &[C]) -> Result<Tally<C>> {
        same_in_batches("columns", self.columns, data.input().columns())?;
        let place = |label| self.classes.binary_search(label).map_err(|_| Error::ChangedSource);
        let places = classes.iter().map(place).collect::<Result<Vec<_>>>()?;
        let targets =
            Vec::from_iter(data.targets().iter().map(|&own| places[own as usize] as Class));
        let data = data.with_targets(targets)?.with_class_factors(&self.factors)?;
        let params = self.params();
        let means = self.expansion().means((&self.model, &LogLoss), &data, &params)?;
        let mut tally = Tally::new(&data, self.classes.clone(), means);
        if self.wants_margins {
            tally.margins = Margins::of(&self.model, &data, &params)?;
        }
        Ok(tally)
    }
}

impl<C: Ord> Tally<C> {
    fn new(data: &Data<Class>, classes: Vec<C>, means: Vec<f64>) -> Self {
        let totals = data.class_totals(classes.len());
        let classes = classes.into_iter().zip(totals).map(|(c, (rows, weight))| (c, rows, weight));
        let (rows, columns) = (data.input().rows() as u64, data.input().columns());
        Self { classes: classes.collect(), columns, rows, means, margins: Margins::default() }
    }

    fn census(data: &Data<Class>, classes: Vec<C>) -> Result<Self> {
        let moments = Moments::of(data.input(), data.row_weights(), true)?;
        let means = moments.means();
        let squares = means.iter().zip(&moments.variances).map(|(mean, v)| mean * mean + v);
        Ok(Self::new(data, classes, means.iter().copied().chain(squares).collect()))
    }

    pub fn weight(&self) -> f64 {
        self.classes.iter().map(|class| class.2).sum()
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        same_in_batches("columns", self.columns, other.columns)?;
        let find =
            |classes: &[(C, u64, f64)], label: &C| classes.binary_search_by(|c| c.0.cmp(label));
        let new = other.classes.iter().filter(|class| find(&self.classes, &class.0).is_err());
        if self.classes.len() + new.count() > MOST_CLASSES {
            return Err(Error::TooManyClasses { limit: MOST_CLASSES });
        }
        let total = self.weight() + other.weight();
        if !total.is_normal() {
            return Err(Error::TotalWeight { total });
        }
        // In this form the mean of a constant column stays exact.
        let share = other.weight() / total;
        self.means
            .iter_mut()
            .zip(other.means)
            .for_each(|(own, other)| *own += share * (other - *own));
        self.margins.merge(other.margins, self.rows);
        self.rows = self.rows.saturating_add(other.rows);
        for class in other.classes {
            match find(&self.classes, &class.0) {
                Ok(at) => {
                    let own = &mut self.classes[at];
                    (own.1, own.2) = (own.1.saturating_add(class.1), own.2 + class.2);
                }
                Err(at) => self.classes.insert(at, class),
            }
        }
        Ok(())
    }
}
