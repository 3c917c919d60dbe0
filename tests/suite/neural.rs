//! Perceptrons and autoencoders.

use ndarray::{Array1, Array2, Axis, array, s};
use tercet::prelude::*;

use crate::support::*;

const ACTIVATIONS: [Activation; 4] =
    [Activation::Relu, Activation::Tanh, Activation::Sigmoid, Activation::Linear];

/// An optimizer that compares each derivative with a central difference, and moves nothing.
struct GradientCheck;

impl<M: Differentiable, L: Loss<f64, M::Target>, P> Optimizer<f64, M, L, P> for GradientCheck {
    fn minimize(
        &self,
        objective: &Objective<f64, M, L, P>,
        params: &mut M::Params,
    ) -> tercet::Result<Report> {
        let mut gradient = vec![0.0; params.as_ref().len()];
        let value = objective.loss_and_gradient(params, &mut gradient)?;
        assert!(gradient.iter().any(|slope| slope.abs() > 1e-3));
        for (at, slope) in gradient.iter().enumerate() {
            let [above, below] = [1e-6, -1e-6].map(|step| {
                let mut moved = params.clone();
                moved.as_mut()[at] += step;
                objective.value(&moved).unwrap()
            });
            assert_close([slope], &[(above - below) / 2e-6], 1e-7);
        }
        Ok(Report::new(Stop::Converged, value, Vec::new()))
    }
}

#[test]
fn backpropagation_gives_the_numerical_gradient_for_every_activation_and_loss() {
    let x = normal(70, 4, 1).mapv(|x| if x.abs() < 0.5 { 0.0 } else { x });
    let (y, weights) = (response(&x, 2).abs(), Array1::from_shape_fn(70, |row| (row % 3) as f64));
    for activation in ACTIVATIONS {
        for form in [&x as &dyn AsMatrix<Elem = f64>, &csr(&x)] {
            let regressor =
                || MlpRegressor::new([9, 3]).activation(activation).optimizer(GradientCheck);
            regressor().fit_weighted(form, &y, &weights).unwrap();
            regressor().loss(Huber(0.5)).fit(form, &y).unwrap();
            regressor().loss(Poisson).fit(form, &y).unwrap();
            for classes in [2, 3] {
                let labels = y.mapv(|y| y as usize % classes);
                MlpClassifier::new([5, 9, 2])
                    .activation(activation)
                    .optimizer(GradientCheck)
                    .fit(form, &labels)
                    .unwrap();
            }
            Autoencoder::new([5, 2])
                .activation(activation)
                .optimizer(GradientCheck)
                .fit(form)
                .unwrap();
        }
    }
}

#[test]
fn with_no_hidden_layer_it_is_logistic_regression() {
    let iris = iris();
    for rows in [s![.., ..], s![50.., ..]] {
        let x = iris.x.slice(rows);
        let labels = iris.labels.slice(s![150 - x.nrows()..]);
        let linear = LogisticRegression::new().prior(L2(0.01)).fit(x, labels).unwrap();
        let network = MlpClassifier::new([]).prior(L2(0.01));
        // Adam does not decorrelate the columns, so it needs more than its default budget here.
        let by_adam = network.clone().epochs(30_000).fit(x, labels).unwrap();
        let fit = network.optimizer(Lbfgs::new().tolerance(1e-8)).fit(x, labels).unwrap();
        assert_close(&fit.predict_proba(x).unwrap(), &linear.predict_proba(x).unwrap(), 1e-5);
        assert_close(&by_adam.predict_proba(x).unwrap(), &linear.predict_proba(x).unwrap(), 1e-3);
        let (weights, biases) = &fit.layers().weights_and_biases()[0];
        assert_close(weights.t(), linear.coefficients(), 1e-4);
        assert_close(&(biases - biases[0] + linear.intercepts()[0]), linear.intercepts(), 1e-3);
    }
}

#[test]
fn every_optimizer_and_activation_learns_a_curve_in_any_units() {
    let x = normal(300, 2, 1);
    let y = x.map_axis(Axis(1), |row| (1.5 * row[0]).sin() + 0.5 * row[0] * row[1]);
    let (x, y) = (&x * &array![1e-8, 1e8] + array![0.0, 1e12], y * 1e6 + 1e9);
    for activation in &ACTIVATIONS[..3] {
        let mlp = MlpRegressor::new([24]).activation(*activation);
        let fits = [
            mlp.clone().epochs(1000).fit(&x, &y),
            mlp.clone().optimizer(Sgd::new().epochs(300)).fit(&x, &y),
            mlp.optimizer(Lbfgs::new().steps(300)).fit(&x, &y),
        ];
        for (at, fit) in fits.into_iter().map(Result::unwrap).enumerate() {
            let predicted = fit.predict(&x).unwrap();
            assert!(
                metrics::r_squared(&y, &predicted).unwrap() > 0.97,
                "{activation:?} {at} {:?}",
                metrics::r_squared(&y, &predicted)
            );
            assert_close(
                [&(2.0 * fit.report().objective)],
                &[metrics::mean_squared_error(&y, &predicted).unwrap()],
                1e-6,
            );
        }
    }
}

#[test]
fn digits_are_read_from_any_layout_and_the_same_on_any_threads() {
    let (test, train) = digits().split(4);
    let mlp = MlpClassifier::new([256]).epochs(30);
    let fit = mlp.fit(&train.x, &train.labels).unwrap();
    assert_eq!(
        on_threads(1, || mlp.fit(&train.x, &train.labels).unwrap()).layers().as_ref(),
        fit.layers().as_ref()
    );
    let single = |x: &Array2<f64>| x.mapv(|x| x as f32);
    for predicted in [
        fit.predict(&test.x),
        mlp.fit(csr(&train.x), &train.labels).unwrap().predict(csr(&test.x)),
        mlp.fit(single(&train.x), &train.labels).unwrap().predict(single(&test.x)),
    ] {
        let accuracy = metrics::accuracy(&test.labels, predicted.unwrap()).unwrap();
        assert!(accuracy > 0.97, "{accuracy}");
    }
    assert_close(
        &fit.predict_proba(csr(&test.x)).unwrap(),
        &fit.predict_proba(&test.x).unwrap(),
        1e-10,
    );
}

#[test]
fn a_prior_or_early_stopping_keeps_a_network_from_learning_noise() {
    let (x, new) = (normal(200, 10, 1), normal(2000, 10, 2));
    let (y, new_y, mlp) = (response(&x, 3), response(&new, 4), MlpRegressor::new([64]).epochs(500));
    let error = |fit: &MlpRegressorFit| {
        metrics::mean_squared_error(&new_y, fit.predict(&new).unwrap()).unwrap()
    };
    let (free, stopped) =
        (mlp.fit(&x, &y).unwrap(), mlp.clone().early_stopping(0.2, 5).fit(&x, &y).unwrap());
    assert!(stopped.report().stop == Stop::EarlyStopped && stopped.report().iterations < 100);
    assert!(
        error(&stopped) < 0.75 * error(&free)
            && error(&mlp.clone().prior(L2(0.2)).fit(&x, &y).unwrap()) < 0.75 * error(&free)
    );
    let sparse = mlp.prior(L1(0.1)).fit(&x, &y).unwrap();
    assert!(sparse.layers().as_ref().iter().filter(|&&w| w == 0.0).count() > 600);
}

#[test]
fn a_linear_autoencoder_finds_pcas_subspace() {
    let x = (normal(400, 6, 1) * array![5.0, 3.0, 1.0, 0.5, 0.3, 0.1]).dot(&normal(6, 6, 2)) + 1e6;
    let pca = Pca::new(2).fit(&x).unwrap();
    let fit = Autoencoder::new([2]).optimizer(Lbfgs::new()).fit(&x).unwrap();
    assert_close(
        &(fit.decode(fit.encode(&x).unwrap()).unwrap() - 1e6),
        &(pca.inverse_transform(pca.transform(&x).unwrap()).unwrap() - 1e6),
        1e-3,
    );
    assert_close(
        &fit.reconstruction_errors(&x).unwrap(),
        &pca.reconstruction_errors(&x).unwrap(),
        1e-3,
    );
    assert_close(
        [&Autoencoder::new([2]).fit(&x).unwrap().report().objective],
        &[pca.report().objective],
        1e-3,
    );
}

#[test]
fn a_deep_autoencoder_rebuilds_new_digits_better_than_pca() {
    let (test, train) = digits().split(4);
    let deep = Autoencoder::new([64, 4])
        .epochs(150)
        .fit(&train.x)
        .unwrap()
        .reconstruction_errors(&test.x)
        .unwrap();
    let flat = Pca::new(4).fit(&train.x).unwrap().reconstruction_errors(&test.x).unwrap();
    assert!(deep.sum() < 0.75 * flat.sum(), "{}", deep.sum() / flat.sum());
}

#[test]
fn bad_input_to_a_network_is_named() {
    let mut x = normal(40, 5, 1);
    let y = response(&x, 2);
    assert_fails(
        MlpRegressor::new([8]).optimizer(Sgd::new().learning_rate(1e3)).fit(&x, &y),
        &["diverged at epoch"],
    );
    assert_fails(MlpRegressor::new([8, 0]).fit(&x, &y), &["width"]);
    assert_fails(MlpRegressor::new([1 << 20, 1 << 20]).fit(&x, &y), &["number of weights"]);
    assert_fails(Autoencoder::new([]).fit(&x), &["number of layers"]);
    assert_fails(MlpRegressor::new([8]).early_stopping(1.0, 3).fit(&x, &y), &["share"]);
    assert_fails(MlpClassifier::new([8]).fit(&x, [0; 40]), &["two classes"]);
    assert_close(
        &MlpRegressor::new([8])
            .fit(x.slice(s![..1, ..]), [3.0])
            .unwrap()
            .predict(x.slice(s![..1, ..]))
            .unwrap(),
        &[3.0],
        1e-3,
    );
    let fits = ACTIVATIONS.map(|activation| {
        MlpRegressor::new([1]).activation(activation).epochs(1).fit(&x, &y).unwrap()
    });
    assert_fails(fits[0].predict(x.t()), &["takes 5 columns"]);
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        x[[7, 3]] = bad;
        assert_fails(MlpRegressor::new([8]).fit(&x, &y), &["row 7, column 3"]);
        fits.iter().for_each(|fit| assert_fails(fit.predict(&x), &["row 7, column 3"]));
    }
}

#[test]
#[ignore = "reads Fashion-MNIST from TERCET_FASHION"]
fn a_perceptron_classifies_88_per_cent_of_fashion_mnist() {
    let read = |name: &str, header: usize| {
        let folder = std::path::PathBuf::from(
            std::env::var_os("TERCET_FASHION").expect("TERCET_FASHION names the folder"),
        );
        let (file, mut bytes) =
            (std::fs::File::open(folder.join(format!("{name}-ubyte.gz"))).unwrap(), Vec::new());
        std::io::Read::read_to_end(&mut flate2::read::GzDecoder::new(file), &mut bytes).unwrap();
        Array1::from(bytes.split_off(header))
    };
    let images =
        |name, rows| read(name, 16).mapv(f32::from).into_shape_with_order((rows, 784)).unwrap();
    let fit = MlpClassifier::new([256])
        .epochs(5)
        .fit(images("train-images-idx3", 60_000), read("train-labels-idx1", 8))
        .unwrap();
    let accuracy = metrics::accuracy(
        read("t10k-labels-idx1", 8),
        fit.predict(images("t10k-images-idx3", 10_000)).unwrap(),
    )
    .unwrap();
    assert!(accuracy >= 0.88, "{accuracy}");
}
