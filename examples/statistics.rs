//! Which measurements matter, and how sure can we be? Summaries, and a lasso chosen by validation.

mod shared;

use tercet::ndarray::s;
use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    let mut iris = shared::iris();
    let (x, species) = (iris.x.slice(s![50.., ..]), iris.labels.slice(s![50..]));
    println!(
        "{}\n",
        LogisticRegression::new().prior(Flat).summary(x, species)?.names(&iris.names)?
    );

    let length = iris.take_first_column();
    let summary = LinearRegression::new().summary(&iris.x, &length)?.names(&iris.names)?.robust();
    let first = iris.x.slice(s![..1, ..]);
    let [low, high] = summary.prediction_intervals(first)?[0];
    println!("{summary}\nA flower like the first has a sepal of {low:.1} to {high:.1} cm");
    let posterior = BayesianRegression::new().fit(&iris.x, &length)?;
    let (mean, deviation) =
        (posterior.predict(first)?[0], posterior.predictive_variance(first)?[0].sqrt());
    println!("By the posterior, {mean:.1} ± {deviation:.1} cm\n");

    let mut wine = shared::wine();
    let alcohol = wine.take_first_column();
    let x = StandardScaler::new().fit(&wine.x)?.transform(&wine.x)?;
    let best = Lasso::path().cross_validate(&x, &alcohol)?;
    println!("A wine's alcohol, per standard deviation, by the lasso at α = {:.3}", best.alpha());
    for (name, w) in wine.names.iter().zip(best.fit().coefficients()).filter(|(_, w)| **w != 0.0) {
        println!("  {name:<22}{w:>7.3}");
    }
    let path = Lasso::path().fit_path(&x, &alcohol)?;
    shared::show(Plot::regularization_path(&path, &wine.names)?, "lasso-path.svg")
}
