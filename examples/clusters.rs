//! Groups irises by k-means and wines by a Gaussian mixture, and finds unusual wines by their density.

mod shared;

use tercet::prelude::*;

fn main() -> tercet::Result<()> {
    let iris = shared::iris();
    println!("k-means on irises\n  k   inertia  silhouette  agreement with the species");
    for k in 2..=5 {
        let fit = KMeans::new(k).restarts(10).fit(&iris.x)?;
        let clusters = fit.predict(&iris.x)?;
        let silhouette = metrics::silhouette(&iris.x, &clusters)?;
        let agreement = metrics::adjusted_rand_index(&iris.labels, &clusters)?;
        println!("  {k} {:9.1} {silhouette:11.3} {agreement:10.3}", fit.inertia());
    }
    let (fit, plane) = (KMeans::new(3).restarts(10).fit(&iris.x)?, Pca::new(2).fit(&iris.x)?);
    let centers = plane.transform(fit.centers())?;
    let plot = Plot::scatter(&plane.transform(&iris.x)?, fit.predict(&iris.x)?)?;
    let plot = plot.dots("centres", centers.rows().into_iter().map(|row| [row[0], row[1]]));
    shared::show(plot.title("Irises by k-means").keep_shape(), "k-means.svg")?;

    let wine = shared::wine();
    println!(
        "\nGaussian mixtures of wines, on raw columns\n  k      BIC  agreement with the cultivar"
    );
    for k in 1..=5 {
        let fit =
            GaussianMixture::new(k).covariances(Covariances::Diagonal).restarts(5).fit(&wine.x)?;
        println!(
            "  {k} {:8.1} {:10.3}",
            fit.bic(),
            metrics::adjusted_rand_index(&wine.labels, fit.predict(&wine.x)?)?
        );
    }

    let table = Table::read(shared::shipped("wine.csv"))?;
    let x = table.select(["flavanoids", "color intensity"])?.to_array()?;
    let detector = Detector::new(KernelDensity::new().fit(&x)?, &x, 0.05)?;
    let kinds =
        detector.predict(&x)?.mapv(|is_outlier| if is_outlier { "unusual" } else { "ordinary" });
    let plot = Plot::scatter(&x, kinds)?.axes("flavanoids", "colour intensity");
    shared::show(plot.title("The least likely 5% of wines, by kernel density"), "outliers.svg")?;

    let flavanoids = table.select(["flavanoids"])?.to_array()?;
    let grid = tercet::ndarray::Array2::from_shape_fn((200, 1), |(at, _)| 0.03 * at as f64 - 0.5);
    let curve = |logs: tercet::ndarray::Array1<f64>| {
        Vec::from_iter(grid.iter().zip(logs).map(|(&x, log)| [x, log.exp()]))
    };
    let plot = Plot::new()
        .line("two Gaussians", curve(GaussianMixture::new(2).fit(&flavanoids)?.log_density(&grid)?))
        .line("kernel density", curve(KernelDensity::new().fit(&flavanoids)?.log_density(&grid)?))
        .dots("wines", flavanoids.iter().map(|&x| [x, 0.0]));
    shared::show(plot.title("Two densities").axes("flavanoids", "density"), "densities.svg")
}
