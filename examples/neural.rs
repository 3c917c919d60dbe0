//! Reads digits with a perceptron, squeezes them through an autoencoder, and shows gradients fading
//! with depth under the sigmoid.

mod shared;

use std::sync::Mutex;

use tercet::ndarray::{ArrayView1, aview1};
use tercet::neural::{Classes, Layers, Network};
use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    let (test, train) = shared::digits().split(4);
    let fit = MlpClassifier::new([128]).early_stopping(0.1, 20).fit(&train.x, &train.labels)?;
    let accuracy = 100.0 * metrics::accuracy(&test.labels, fit.predict(&test.x)?)?;
    println!(
        "128 hidden units read {accuracy:.1}% of new digits, after {} epochs",
        fit.report().iterations
    );

    let autoencoder = Autoencoder::new([128, 2]).epochs(300).show_progress().fit(&train.x)?;
    let errors = [
        autoencoder.reconstruction_errors(&test.x)?,
        Pca::new(2).fit(&train.x)?.reconstruction_errors(&test.x)?,
    ];
    let [curved, flat] = errors.map(|errors| errors.sum() / errors.len() as f64);
    println!(
        "Squared error of a new digit rebuilt from two numbers: {curved:.0} by an autoencoder, {flat:.0} by PCA"
    );
    let codes = Plot::scatter(&autoencoder.encode(&train.x)?, &train.labels)?;
    shared::show(codes.title("The autoencoder's codes"), "codes.svg")?;

    println!(
        "\nTen hidden layers: the first one's gradient as a share of the last one's, at the start"
    );
    let mut plot =
        Plot::new().title("Gradients at the start").axes("layer", "length of the gradient");
    for activation in [Activation::Sigmoid, Activation::Tanh, Activation::Relu] {
        let lengths = Mutex::new(Vec::new());
        MlpClassifier::new([64; 10])
            .activation(activation)
            .optimizer(Probe(&lengths))
            .fit(&train.x, &train.labels)?;
        let lengths = lengths.into_inner().unwrap_or_default();
        println!("  {:<8}{:.1e}", format!("{activation:?}"), lengths[0] / lengths[9]);
        plot = plot.line(
            format!("{activation:?}"),
            (1..).zip(lengths).map(|(layer, length)| [f64::from(layer), length]),
        );
    }
    shared::show(plot.logarithmic(false, true), "gradients.svg")
}

/// An optimizer that takes no step, and notes how hard the loss pulls on each layer's weights.
struct Probe<'a>(&'a Mutex<Vec<f64>>);

impl Optimizer<f64, Network<Classes>, LogLoss, Flat> for Probe<'_> {
    fn minimize(
        &self,
        objective: &Objective<f64, Network<Classes>, LogLoss, Flat>,
        layers: &mut Layers,
    ) -> tercet::Result<Report> {
        let mut gradient = vec![0.0; layers.as_ref().len()];
        let loss = objective.loss_and_gradient(layers, &mut gradient)?;
        let length = |slopes: ArrayView1<f64>| slopes.dot(&slopes).sqrt();
        let lengths =
            layers.places().into_iter().map(|[weights, _]| length(aview1(&gradient[weights])));
        self.0.lock().expect("there is one user").extend(lengths);
        Ok(Report::new(Stop::BudgetSpent, loss, Vec::new()))
    }
}
