use tercet::{ndarray::array, prelude::*};

fn main() {
    let (x, y) = (array![[1.0], [2.0]], [1.0, 2.0]);
    let _ = LinearRegression::new().prior(L1(0.1)).fit(&x, &y);
    let _ = LinearRegression::new().loss(Huber(1.0)).fit(&x, &y);
    let _ = LogisticRegression::new().loss(Squared).fit(&x, &[0, 1]);
    let _ = Lasso::new(0.1).optimizer(Lbfgs::new()).fit(&x, &y);
    let _ = Lasso::new(0.1).summary(&x, &y);
    let _ = Pca::new(1).prior(L2(0.1)).fit(&x);
}
