//! Each public call on each kind of input, at sizes that the race does not use.

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::{Array1, Array2, ShapeBuilder};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use tercet::prelude::*;
use tercet::sprs::CsMat;

fn time<F: Float>(c: &mut Criterion, name: &str, x: impl AsMatrix<Elem = F>, y: &Array1<f64>) {
    let (mut group, x) = (c.benchmark_group(name), &x);
    let (labels, y) = (y.mapv(|y| y > 0.0), y.mapv(F::from_f64));
    macro_rules! time {
        ($name:literal, $call:expr) => {{
            group.bench_function($name, |b| b.iter(|| $call.unwrap()));
            $call.unwrap()
        }};
    }
    let fit = time!("least squares", LinearRegression::new().fit(x, &y));
    time!("predict", fit.predict(x));
    time!("summary", LinearRegression::new().summary(x, &y));
    time!("lasso", Lasso::new(0.01).fit(x, &y));
    time!("lasso validated", Lasso::path().cross_validate(x, &y));
    time!("ridge leave-one-out", Ridge::path().leave_one_out(x, &y));
    time!("bayesian", BayesianRegression::new().fit(x, &y));
    let fit = time!("logistic", LogisticRegression::new().fit(x, &labels));
    time!("predict_proba", fit.predict_proba(x));
    let fit = time!("pca", Pca::new(5).fit(x));
    time!("transform", fit.transform(x));
}

fn matrices(c: &mut Criterion) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for shape in [(200, 7), (50_000, 83)] {
        let mut draw = || rng.random::<f64>() - 0.5;
        let x = Array2::from_shape_simple_fn(shape, || {
            Some(draw()).filter(|x| x.abs() > 0.4).unwrap_or(0.0)
        });
        let y = &x.column(0) - &x.column(1) + Array1::from_shape_simple_fn(shape.0, draw);
        let name = |form| format!("{}x{} {form}", shape.0, shape.1);
        time(c, &name("f64"), &x, &y);
        time(c, &name("f32"), x.mapv(|x| x as f32), &y);
        time(c, &name("column-major"), Array2::from_shape_fn(shape.f(), |at| x[at]), &y);
        time(c, &name("sparse"), CsMat::csr_from_dense(x.view(), 0.0), &y);
    }
}

fn words(c: &mut Criterion) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/wordnet_definitions.txt.gz");
    let (mut group, corpus) = (c.benchmark_group("words"), Corpus::from_file(path).unwrap());
    group.sample_size(10).bench_function("read", |b| b.iter(|| Corpus::from_file(path).unwrap()));
    for dimension in [37, 200] {
        let cbow = Word2Vec::new(dimension).epochs(1);
        let skip_gram = cbow.clone().skip_gram().loss(HierarchicalSoftmax);
        group
            .bench_function(format!("cbow {dimension}"), |b| b.iter(|| cbow.fit(&corpus).unwrap()));
        group.bench_function(format!("skip-gram {dimension}"), |b| {
            b.iter(|| skip_gram.fit(&corpus).unwrap())
        });
    }
}

criterion_group!(benches, matrices, words);
criterion_main!(benches);
