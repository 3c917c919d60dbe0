//! The triad as an outside user meets it: their own loss, optimizer and model, among the crate's.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use ndarray::{Array1, Array2, Axis, array};
use tercet::{Error, Result, prelude::*};

use crate::support::*;

/// Squared error that weighs overestimates three times as much.
#[derive(Clone, Copy)]
struct Lopsided;

impl Loss for Lopsided {
    fn evaluate(&self, scores: &[f64], targets: &[f64], values: &mut [f64], gradients: &mut [f64]) {
        for i in 0..targets.len() {
            let error = scores[i] - targets[i];
            gradients[i] = if error > 0.0 { 3.0 * error } else { error };
            values[i] = 0.5 * gradients[i] * error;
        }
    }
}

/// The squared hinge of a support vector machine.
struct SquaredHinge;

impl Loss<f64, Class> for SquaredHinge {
    fn evaluate(
        &self,
        scores: &[f64],
        classes: &[Class],
        values: &mut [f64],
        gradients: &mut [f64],
    ) {
        for i in 0..classes.len() {
            let sign = 2.0 * f64::from(classes[i]) - 1.0;
            let shortfall = (1.0 - sign * scores[i]).max(0.0);
            (values[i], gradients[i]) = (0.5 * shortfall * shortfall, -sign * shortfall);
        }
    }
}

/// Proximal gradient steps with Polyak's momentum.
#[derive(Clone, Copy)]
struct HeavyBall {
    rate: f64,
    steps: usize,
}

impl<M: Differentiable, L: Loss<f64, M::Target>, P> Optimizer<f64, M, L, P> for HeavyBall {
    fn minimize(
        &self,
        objective: &Objective<f64, M, L, P>,
        params: &mut M::Params,
    ) -> Result<Report> {
        let mut before = params.as_ref().to_vec();
        let (mut gradient, mut history) = (before.clone(), Vec::new());
        let mut stop = Stop::BudgetSpent;
        for step in 1..=self.steps {
            objective.loss_and_gradient(params, &mut gradient)?;
            for (i, w) in params.as_mut().iter_mut().enumerate() {
                (*w, before[i]) = (*w - self.rate * gradient[i] + 0.8 * (*w - before[i]), *w);
            }
            objective.proximal(params, self.rate);
            history.push(objective.value(params)?);
            if objective.progress(Progress::new(step, history[step - 1])).is_break() {
                stop = Stop::Cancelled;
                break;
            }
        }
        Ok(Report::new(stop, objective.value(params)?, history))
    }
}

/// ŷ = exp(x·w).
#[derive(Clone)]
struct Exponential;

impl Model for Exponential {
    type Input<'a> = Matrix<'a>;
    type Target = f64;
    type Params = Vec<f64>;
    type Output = Array2<f64>;

    fn initialize(&self, data: &Data) -> Result<Vec<f64>> {
        Ok(vec![0.0; data.input().columns()])
    }

    fn predict(&self, w: &Vec<f64>, x: &Matrix) -> Result<Array2<f64>> {
        x.check_width(w.len())?;
        self.scores(w, x)
    }
}

impl Differentiable for Exponential {
    fn forward(&self, w: &Vec<f64>, block: &Block, scores: &mut [f64]) {
        block.add_product(w, scores);
        scores.iter_mut().for_each(|score| *score = score.exp());
    }

    fn backward(&self, w: &Vec<f64>, block: &Block, slopes: &[f64], gradient: &mut [f64]) {
        let mut inner = vec![0.0; block.rows()];
        self.forward(w, block, &mut inner);
        inner.iter_mut().zip(slopes).for_each(|(exp, slope)| *exp *= slope);
        block.add_transposed_product(&inner, gradient);
    }
}

fn problem() -> (Array2<f64>, Array1<f64>, Vec<bool>) {
    let x = normal(200, 4, 1) * array![1.5, 1.0, 0.7, 0.4] + 0.3;
    let y = response(&x, 2);
    let labels = y.iter().map(|&y| y > 0.0).collect();
    (x, y, labels)
}

#[test]
fn a_users_loss_trains_the_crates_models() {
    let (x, y, labels) = problem();
    let fit = Lasso::new(0.1).loss(Lopsided).optimizer(GradientDescent::new()).fit(&x, &y).unwrap();
    let errors = fit.predict(&x).unwrap() - &y;
    let slopes = errors.mapv(|e| if e > 0.0 { 3.0 * e } else { e }).insert_axis(Axis(1));
    let weights = fit.coefficients().insert_axis(Axis(0));
    assert_stationary(x.view(), slopes.view(), weights, (0.1, 0.0), 1e-5);

    let fit = LogisticRegression::new().loss(SquaredHinge).prior(L2(0.1)).fit(&x, &labels).unwrap();
    let signs = Array2::from_shape_fn((200, 1), |(i, _)| if labels[i] { 1.0 } else { -1.0 });
    let scores = x.dot(&fit.coefficients().t()) + fit.intercepts();
    let slopes = -&signs * (1.0 - &signs * scores).mapv(|shortfall| shortfall.max(0.0));
    assert_stationary(x.view(), slopes.view(), fit.coefficients(), (0.0, 0.1), 1e-5);
}

/// The exact solvers never evaluate their loss, so this also checks the objectives they report.
fn trains_linear_logistic_and_pca<O>(optimizer: O)
where
    O: Copy
        + Optimizer<f64, tercet::model::Linear, Squared, L1L2>
        + Optimizer<f64, tercet::model::Linear, Squared, L2>
        + Optimizer<f64, tercet::model::Linear<Class>, LogLoss, L2>
        + Optimizer<f64, tercet::pca::Subspace<true>, Squared, Flat>,
{
    let (x, y, labels) = problem();
    let (net, ridge) = (ElasticNet::new(0.2, 0.5), Ridge::new(0.1));
    let weights = Array1::from_shape_fn(200, |i| (i % 3) as f64);
    let pairs = [
        (net.fit(&x, &y), net.optimizer(optimizer).fit(&x, &y)),
        (
            ridge.fit_weighted(&x, &y, &weights),
            ridge.optimizer(optimizer).fit_weighted(&x, &y, &weights),
        ),
    ];
    for (exact, found) in pairs {
        let (exact, found) = (exact.unwrap(), found.unwrap());
        assert_close(&linear_parameters(&found), &linear_parameters(&exact), 1e-5);
        assert_close([&found.report().objective], [&exact.report().objective], 1e-10);
    }

    let fit =
        LogisticRegression::new().prior(L2(0.01)).optimizer(optimizer).fit(&x, &labels).unwrap();
    assert_classifies(&fit, &x, &labels, (0.0, 0.01), 1e-6);

    let exact = Pca::new(2).fit(&x).unwrap();
    for form in [&x as &dyn AsMatrix<Elem = f64>, &csr(&x)] {
        let found = Pca::new(2).optimizer(optimizer).fit(form).unwrap();
        assert_close(found.components(), exact.components(), 1e-5);
        assert_close(found.explained_variance(), exact.explained_variance(), 1e-9);
        assert_close([&found.report().objective], [&exact.report().objective], 1e-10);
    }
}

#[test]
fn gradient_descent_trains_linear_logistic_and_pca_models() {
    trains_linear_logistic_and_pca(GradientDescent::new());
}

#[test]
fn a_users_optimizer_trains_linear_logistic_and_pca_models() {
    trains_linear_logistic_and_pca(HeavyBall { rate: 0.1, steps: 1500 });
}

#[test]
fn a_users_model_gets_losses_priors_weights_and_every_kind_of_input() -> Result<()> {
    let x = normal(100, 3, 1) * 0.5;
    let truth = [0.8, 0.0, -0.5];
    let mut y = x.dot(&ndarray::aview1(&truth)).exp();
    let mut weights = vec![1.0; 100];
    (y[3], weights[3]) = (1e3, 0.0);
    let (sparse, single) = (csr(&x), x.mapv(|x| x as f32));
    let estimator = Estimator::from_parts(Exponential, Squared, GradientDescent::new());
    for data in [Data::new(&x, &y)?, Data::new(&sparse, &y)?, Data::new(&single, &y)?] {
        let data = data.weighted(&weights)?;
        let fitted = estimator.train(&data)?;
        assert_close(&fitted.params, &truth, 1e-9);
        assert_close(&fitted.predict(&array![[1.0, 5.0, 0.0]].as_matrix())?, &[0.8f64.exp()], 1e-8);

        let own_parts =
            Estimator::from_parts(Exponential, Lopsided, HeavyBall { rate: 0.1, steps: 300 });
        assert_close(&own_parts.train(&data)?.params, &truth, 1e-9);
        let sparser = estimator.clone().loss(Huber(1.0)).prior(L1(0.01)).train(&data)?;
        assert!(sparser.params[1] == 0.0 && (0.7..0.8).contains(&sparser.params[0]));
    }
    Ok(())
}

#[test]
fn a_gradient_that_does_not_match_its_value_is_an_error() {
    struct Backwards;
    impl Loss for Backwards {
        fn evaluate(
            &self,
            scores: &[f64],
            targets: &[f64],
            values: &mut [f64],
            gradients: &mut [f64],
        ) {
            Squared.evaluate(scores, targets, values, gradients);
            gradients.iter_mut().for_each(|gradient| *gradient = -*gradient);
        }
    }
    let (x, y, _) = problem();
    let result =
        LinearRegression::new().loss(Backwards).optimizer(GradientDescent::new()).fit(&x, &y);
    assert!(matches!(result, Err(Error::NoDescent { .. })), "{result:?}");
}

#[test]
fn the_callback_sees_the_history_and_can_stop_a_fit() {
    let mut table = wine();
    let y = table.take_first_column();
    let (x, sparse) = (table.x, csr(&scattered(178, 2100, 9, 1)));
    let seen = Arc::new(Mutex::new(Vec::new()));
    let watch = || {
        let seen = Arc::clone(&seen);
        move |progress: &Progress| {
            seen.lock().unwrap().push(progress.objective);
            if progress.iteration < 2 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        }
    };
    let check = |report: &Report, iterations: usize| {
        assert_eq!(std::mem::take(&mut *seen.lock().unwrap()), report.history);
        assert_eq!(
            (report.iterations, report.stop == Stop::Cancelled),
            (iterations, iterations == 2)
        );
        assert_close(report.history.last(), [&report.objective], 1e-9);
    };
    check(
        LogisticRegression::new().on_progress(watch()).fit(&x, &table.labels).unwrap().report(),
        2,
    );
    check(Lasso::new(1e-3).on_progress(watch()).fit(&x, &y).unwrap().report(), 2);
    check(Lasso::new(1e-3).on_progress(watch()).fit(&sparse, &y).unwrap().report(), 2);
    check(Ridge::new(1e-3).on_progress(watch()).fit(&sparse, &y).unwrap().report(), 2);
    check(Pca::new(3).on_progress(watch()).fit(&sparse).unwrap().report(), 2);
    check(Ridge::new(1e-3).on_progress(watch()).fit(&x, &y).unwrap().report(), 1);
    check(Pca::new(3).on_progress(watch()).fit(&x).unwrap().report(), 1);
}

#[test]
#[ignore = "the expected messages are those of Rust 1.95, and checking takes a minute"]
fn parts_that_cannot_work_together_fail_to_compile_with_advice() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
