//! The one path by which any estimator learns batch by batch.

use crate::error::{Error, Result, same_in_batches};
use crate::estimator::{Estimator, Fitted};
use crate::loss::Loss;
use crate::matrix::{Data, Matrix, Pile};
use crate::model::Model;
use crate::optimizer::{Incremental, Objective, Report, Stop, share_of_latest};
use crate::prior::Prior;

/// Hides the parts, so that users can name the type.
pub(super) trait Learns<T: Clone, Fit>: Send + Sync {
    fn learn(&mut self, data: &Data<T>) -> Result<()>;
    fn fitted(&self) -> Result<Fit>;
}

/// What a fit is made from.
pub(super) struct Outcome<M: Model> {
    pub fitted: Fitted<M>,
    pub weight: f64,
    /// The running mean of what the probe found.
    pub probed: f64,
}

/// Measures a batch, given the parameters and the objective there.
type Probe<M, L, P> =
    fn(&Objective<f64, M, L, P>, &dyn Fn() -> <M as Model>::Params, f64) -> Result<f64>;

pub(super) struct Running<M: Model, L, O: Incremental<M, L, P>, P, Finish> {
    estimator: Estimator<M, L, O, P>,
    pub probe: Probe<M, L, P>,
    /// How many there are, if the targets are classes.
    pub classes: usize,
    finish: Finish,
    columns: Option<usize>,
    batches: usize,
    waiting: Option<Pile<M::Target>>,
    begun: Option<Begun<O::State>>,
}

#[derive(Clone)]
struct Begun<State> {
    state: State,
    weight: f64,
    /// Of the objective and of the probe.
    means: [f64; 2],
}

impl<M, L, O, P, Finish> Running<M, L, O, P, Finish>
where
    M: for<'a> Model<Input<'a> = Matrix<'a>>,
    L: Loss<f64, M::Target>,
    O: Incremental<M, L, P>,
    P: Prior,
{
    pub fn new(estimator: Estimator<M, L, O, P>, finish: Finish) -> Self {
        let probe: Probe<M, L, P> = |_, _, _| Ok(0.0);
        Self {
            estimator,
            probe,
            classes: 0,
            finish,
            columns: None,
            batches: 0,
            waiting: None,
            begun: None,
        }
    }

    /// Where the search stands after `data` too.
    fn after(&self, data: &Data<M::Target>) -> Result<Begun<O::State>> {
        let Estimator { model, loss, optimizer, prior, .. } = &self.estimator;
        let data = &data.with_input(data.input().view()).with_classes(self.classes);
        let (before, means) =
            self.begun.as_ref().map_or((0.0, [0.0; 2]), |own| (own.weight, own.means));
        let weight = before + data.total_weight();
        if !weight.is_finite() {
            return Err(Error::TotalWeight { total: weight });
        }
        let mut objective = Objective::new((model, loss, prior), data, None)?;
        objective.penalty = prior.penalty(weight)?;
        let (state, value) = match &self.begun {
            Some(begun) => optimizer.absorb(&objective, &begun.state)?,
            None => optimizer.begin(&objective, model.initialize(data)?)?,
        };
        let latest = [value, (self.probe)(&objective, &|| optimizer.result(&state), value)?];
        let share = share_of_latest(before, weight);
        Ok(Begun {
            state,
            weight,
            means: [0, 1].map(|at| means[at] + share * (latest[at] - means[at])),
        })
    }
}

impl<M, L, O, P, Fit, Finish> Learns<M::Target, Fit> for Running<M, L, O, P, Finish>
where
    M: for<'a> Model<Input<'a> = Matrix<'a>> + Send,
    L: Loss<f64, M::Target> + Send,
    O: Incremental<M, L, P> + Send + Sync,
    P: Prior + Send,
    Finish: Fn(Outcome<M>) -> Result<Fit> + Send + Sync,
{
    fn learn(&mut self, data: &Data<M::Target>) -> Result<()> {
        let (x, Estimator { model, loss, optimizer, .. }) = (data.input(), &self.estimator);
        same_in_batches("columns", self.columns.unwrap_or(x.columns()), x.columns())?;
        loss.validate()?;
        loss.check_targets(data.targets())?;
        let (waiting, wanted) =
            (self.waiting.as_ref().map_or(0, Pile::rows), optimizer.first_rows(model));
        if self.begun.is_some() {
            self.begun = Some(self.after(data)?);
        } else if waiting + data.counted_rows().len() < wanted {
            x.check_finite()?;
            self.waiting.get_or_insert_with(|| Pile::like(x)).push(data);
        } else if let Some(mut all) = self.waiting.clone() {
            x.check_finite()?;
            all.push(data);
            (self.begun, self.waiting) = (Some(self.after(&all.data()?)?), None);
        } else {
            self.begun = Some(self.after(data)?);
        }
        (self.columns, self.batches) = (Some(x.columns()), self.batches + 1);
        Ok(())
    }

    fn fitted(&self) -> Result<Fit> {
        let so_far = self.waiting.as_ref().map(|rows| self.after(&rows.data()?)).transpose()?;
        let Begun { state, weight, means: [value, probed] } =
            so_far.as_ref().or(self.begun.as_ref()).ok_or(Error::Empty { rows: 0, columns: 0 })?;
        let mut report = Report::new(Stop::BudgetSpent, *value, Vec::new());
        report.iterations = self.batches;
        let (model, params) =
            (self.estimator.model.clone(), self.estimator.optimizer.result(state));
        (self.finish)(Outcome {
            fitted: Fitted { model, params, report },
            weight: *weight,
            probed: *probed,
        })
    }
}
