//! Every kind of model, saved and loaded.

use std::path::Path;

use ndarray::{Array2, array};
use proptest::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tercet::least_squares::MultiOutputFit;
use tercet::prelude::*;

use super::any_bytes::assert_frugal;
use crate::support::*;

/// Sets the checksum of a changed file right again.
fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    bytes.truncate(bytes.len() - 4);
    crc.update(&bytes);
    bytes.extend(crc.sum().to_le_bytes());
    bytes
}

/// `value` with one thing changed: a list cut or lengthened, or a count altered.
fn misshapen(value: &Value) -> Vec<Value> {
    let with = |place: &dyn Fn(&mut Value) -> &mut Value, part: Value| {
        let mut whole = value.clone();
        *place(&mut whole) = part;
        whole
    };
    match value {
        Value::Number(number) => number.as_u64().map_or(Vec::new(), |n| {
            [0, n.wrapping_add(1), 1 << 40, u64::MAX].map(Value::from).into()
        }),
        Value::Array(items) if !items.is_empty() => {
            let resized = [&items[1..], &[], &[items, &items[..1]].concat()].map(Value::from);
            let inside = items
                .iter()
                .enumerate()
                .take(8)
                .flat_map(|(at, item)| misshapen(item).into_iter().map(move |part| (at, part)));
            inside.map(|(at, part)| with(&|whole| &mut whole[at], part)).chain(resized).collect()
        }
        Value::Object(fields) => {
            let inside = fields.iter().flat_map(|(name, field)| {
                misshapen(field).into_iter().map(move |part| (name, part))
            });
            inside.map(|(name, part)| with(&|whole| &mut whole[name], part)).collect()
        }
        _ => Vec::new(),
    }
}

/// Checks one kind of model, all of whose behaviour `exercise` turns into numbers.
///
/// `tests/saved` holds a file of it from the release that brought it, with the numbers that it gave.
/// Those files are never changed. `TERCET_NEW_FIXTURES=1` writes any that are missing.
fn check<T: Persist + Serialize + DeserializeOwned>(
    name: &str,
    fit: T,
    exercise: impl Fn(&T) -> tercet::Result<Vec<f64>>,
) {
    let (scratch, expected) = (Scratch::new(), exercise(&fit).unwrap());
    let bits = |fit: &T| Vec::from_iter(exercise(fit).unwrap().into_iter().map(f64::to_bits));
    for file in ["model.gz", "model"] {
        fit.save(scratch.path(file)).unwrap();
        assert_eq!(bits(&T::load(scratch.path(file)).unwrap()), bits(&fit), "{name}");
    }
    let json = serde_json::to_value(&fit).unwrap();
    assert_eq!(bits(&serde_json::from_str(&json.to_string()).unwrap()), bits(&fit), "{name}");

    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/saved/{name}.tercet"));
    if !fixture.exists() && std::env::var_os("TERCET_NEW_FIXTURES").is_some() {
        fit.save(&fixture).unwrap();
        std::fs::write(fixture.with_extension("json"), format!("{expected:?}\n")).unwrap();
    }
    let then: Vec<f64> =
        serde_json::from_slice(&std::fs::read(fixture.with_extension("json")).unwrap()).unwrap();
    // Another processor rounds differently, and some of the models are f32.
    assert_close(&exercise(&T::load(&fixture).unwrap()).unwrap(), &then, 1e-5);

    for value in misshapen(&json) {
        assert_frugal(0, || drop(serde_json::from_value::<T>(value).map(|fit| exercise(&fit))));
    }
    let whole = std::fs::read(scratch.path("model")).unwrap();
    proptest!(seeded(150), |(at in 0..whole.len(), flip in 1..=255_u8)| {
        let mut changed = whole.clone();
        changed[at] ^= flip;
        prop_assert!(T::load(scratch.write("damaged", &changed)).is_err());
        prop_assert!(T::load(scratch.write("damaged", &whole[..at])).is_err());
        let crafted = scratch.write("crafted", &resealed(changed));
        assert_frugal(whole.len(), || drop(T::load(crafted).map(|fit| exercise(&fit))));
    });
}

fn flat<'a, F: Float>(values: impl IntoIterator<Item = &'a F>) -> Vec<f64> {
    values.into_iter().map(|x| x.as_f64()).collect()
}

/// Rows to fit on, with one column far from zero, and rows to predict for.
fn rows() -> (Array2<f64>, Array2<f64>) {
    let x = Array2::from_shape_fn((24, 3), |(i, j)| {
        ((i * i + 5 * i * j + j) % 13) as f64 + [0.0, 500.0, 0.0][j]
    });
    (x, array![[1.0, 503.0, 2.0], [9.5, 510.0, -1.0]])
}

#[test]
fn linear_models_load_as_they_were_saved() {
    let (x, new) = rows();
    let y = x.dot(&array![1.0, 0.5, 0.0]) + x.column(2).sqrt();
    let linear = |fit: &LinearFit| {
        Ok([flat(&fit.predict(&new)?), flat(fit.coefficients()), vec![fit.noise_variance()]]
            .concat())
    };
    check("linear", Lasso::new(0.1).fit(&x, &y).unwrap(), linear);
    let (single, counts) = (x.mapv(|x| x as f32), x.column(0).mapv(|y| y as f32));
    let poisson = Ridge::new(0.1).loss(Poisson).optimizer(Newton::new()).fit(&single, &counts);
    check("poisson-f32", poisson.unwrap(), |fit| Ok(flat(&fit.predict(new.mapv(|x| x as f32))?)));
    check("outputs", Ridge::new(1.0).fit_outputs(&x, &x).unwrap(), |fit| {
        Ok(flat(&fit.predict(&new)?))
    });
    check("posterior", BayesianRegression::new().fit(&x, &y).unwrap(), |fit| {
        Ok([
            flat(&fit.predict(&new)?),
            flat(&fit.predictive_variance(&new)?),
            flat(&fit.covariance()?),
        ]
        .concat())
    });
    let path = Lasso::path().prior(AlphaPath::l1().steps(2));
    check("path", path.fit_path(&x, &y).unwrap(), |path| {
        Ok(path.fits().iter().map(linear).collect::<tercet::Result<Vec<_>>>()?.concat())
    });
    check("validated", path.cross_validate(&x, &y).unwrap(), |best| {
        Ok([linear(best.fit())?, vec![best.alpha()]].concat())
    });

    let classifier = |fit: &LogisticFit<f64, i32>| {
        Ok([flat(&fit.predict_proba(&new)?), flat(&fit.predict(&new)?.mapv(f64::from))].concat())
    };
    let classes =
        |count| LogisticRegression::new().fit(&x, x.column(0).mapv(|x| x as i32 % count)).unwrap();
    check("logistic", classes(2).with_threshold(1.0).unwrap(), classifier);
    check("softmax", classes(3), classifier);
}

#[test]
fn subspaces_load_as_they_were_saved() {
    let (x, new) = rows();
    check("pca", Pca::new(2).whiten(true).fit(&x).unwrap(), |fit| {
        let z = fit.transform(&new)?;
        Ok([
            flat(&z),
            flat(&fit.inverse_transform(&z)?),
            flat(&fit.reconstruction_errors(&new)?),
            flat(fit.explained_variance()),
        ]
        .concat())
    });
    check("svd", TruncatedSvd::new(2).fit(&x).unwrap(), |fit| {
        Ok([flat(&fit.transform(&new)?), flat(fit.components())].concat())
    });
}

#[test]
fn factorisations_and_maps_load_as_they_were_saved() {
    let (x, new) = rows();
    let (x, new) = (x.abs(), new.abs());
    let parts = |fit: &NmfFit| {
        Ok([flat(&fit.inverse_transform(fit.transform(&new)?)?), vec![fit.reconstruction_error()]]
            .concat())
    };
    check("nmf", Nmf::new(2).prior(L1(0.1)).rounds(3).fit(&x).unwrap(), parts);
    check("nmf-kl", Nmf::new(2).loss(KullbackLeibler).rounds(3).fit(&x).unwrap(), parts);
    check("mds", Mds::new(2).rounds(2).fit(&x).unwrap(), |fit| {
        Ok([flat(fit.embedding()), vec![fit.stress()]].concat())
    });
    check("tsne", Tsne::new(2).iterations(30).fit(&x).unwrap(), |fit| Ok(flat(fit.embedding())));
}

#[test]
fn a_digest_loads_as_it_was_saved() {
    let ((x, new), mut digest) = (rows(), Digest::new());
    digest.add(&x, x.column(0).pow2()).unwrap();
    check("digest", digest, |digest| {
        let mut both = digest.clone();
        both.merge(digest)?;
        let scaler = MinMaxScaler::new().fit_digest(digest)?;
        Ok([flat(&Ridge::new(0.1).fit_digest(&both)?.predict(&new)?), flat(scaler.scales())]
            .concat())
    });
}

#[test]
fn clusters_and_densities_load_as_they_were_saved() {
    let (x, new) = rows();
    check("k-means", KMeans::new(3).fit(&x).unwrap(), |fit| {
        Ok([
            flat(&fit.transform(&new)?),
            flat(&fit.predict(&new)?.mapv(|c| c as f64)),
            flat(&fit.centers()),
        ]
        .concat())
    });
    for (name, shape) in
        [("mixture", Covariances::Full), ("mixture-diagonal", Covariances::Diagonal)]
    {
        check(name, GaussianMixture::new(2).covariances(shape).rounds(2).fit(&x).unwrap(), |fit| {
            Ok([
                flat(&fit.log_density(&new)?),
                vec![fit.bic(), fit.sample(1, 1)?.len() as f64],
                fit.covariances().flatten().collect(),
            ]
            .concat())
        });
    }
    let kde = KernelDensity::new().fit(&x).unwrap();
    check("kde", kde.clone(), |fit| Ok(flat(&fit.log_density(&new)?)));
    check("detector", Detector::new(kde, &x, 0.1).unwrap(), |fit| {
        Ok([flat(&fit.scores(&new)?), vec![fit.threshold()]].concat())
    });
}

#[test]
fn networks_load_as_they_were_saved() {
    let (x, new) = rows();
    check("mlp", MlpRegressor::new([3, 2]).epochs(2).fit(&x, x.column(0)).unwrap(), |fit| {
        Ok([flat(&fit.predict(&new)?), flat(&fit.layers().weights_and_biases()[0].1)].concat())
    });
    let classifier = MlpClassifier::new([3])
        .activation(Activation::Tanh)
        .epochs(2)
        .fit(&x, x.column(0).mapv(|x| x as i32 % 3));
    check("mlp-classifier", classifier.unwrap(), |fit| {
        Ok([flat(&fit.predict_proba(&new)?), flat(&fit.predict(&new)?.mapv(f64::from))].concat())
    });
    check("autoencoder", Autoencoder::new([4, 2]).epochs(2).fit(&x).unwrap(), |fit| {
        Ok([flat(&fit.decode(fit.encode(&new)?)?), flat(&fit.reconstruction_errors(&new)?)]
            .concat())
    });
}

#[test]
fn word_models_load_as_they_were_saved() {
    let corpus = Corpus::from_sentences([["a", "b", "c", "a", "b"]; 20]).unwrap();
    let both = Word2Vec::new(2)
        .loss((HierarchicalSoftmax, NegativeSampling(1)))
        .sample(0.0)
        .threads(1)
        .epochs(1);
    check("word2vec", both.fit(&corpus).unwrap(), |fit| {
        both.resume(fit, &corpus)?;
        Ok([flat(&fit.predict(["a"])?), flat(fit.vectors().matrix())].concat())
    });
    check("glove", Glove::new(2).epochs(2).fit(&corpus).unwrap(), |fit| {
        Ok([flat([&fit.predict("a", "c")?]), flat(fit.vectors().matrix())].concat())
    });
    check("phrases", Phrases::new().threshold(1.0).fit(&corpus).unwrap(), |fit| {
        Ok(fit
            .join(["a", "b", "c"])
            .iter()
            .map(|word| word.len() as f64)
            .chain(fit.list().iter().map(|phrase| phrase.1))
            .collect())
    });
}

#[test]
fn steps_and_pipelines_load_as_they_were_saved() {
    let (x, new) = rows();
    check("scaler", StandardScaler::new().fit(&x).unwrap(), |fit| Ok(flat(&fit.transform(&new)?)));
    check("imputer", Imputer::median().fit(&x).unwrap(), |fit| {
        Ok(flat(&fit.transform(&new * f64::NAN)?))
    });
    check("polynomial", Polynomial::new(3).fit(&x).unwrap(), |fit| Ok(flat(&fit.transform(&new)?)));
    check("labels", LabelEncoder::fit([5, 3, 4]), |fit| {
        Ok(flat(&fit.transform([4, 5])?.mapv(|class| class as f64)))
    });

    let city = (0..24).map(|row| ["Nice", "Lyon", "Pau", ""][row % 4]);
    let table = Table::from_matrix(["a", "b", "c"], &x).unwrap().with_text("city", city).unwrap();
    let new =
        Table::from_matrix(["c", "b", "a"], &new).unwrap().with_text("city", ["Pau", ""]).unwrap();
    check("one-hot", OneHot::new().fit(&table).unwrap(), |fit| {
        Ok(flat(&fit.transform(&new)?.to_array()?))
    });
    let steps = Pipeline::new()
        .step(Imputer::mean())
        .step(OneHot::new())
        .step(Pca::new(3))
        .step(TruncatedSvd::new(2));
    let pipeline =
        steps.step(Polynomial::new(2)).step(MinMaxScaler::new()).estimator(Ridge::new(0.1));
    check("pipeline", pipeline.fit(&table, x.column(0)).unwrap(), |fit| {
        Ok([flat(&fit.coefficients()?.coefficients), flat(&fit.predict(&new)?)].concat())
    });
}

#[test]
fn a_file_that_cannot_be_loaded_says_why() {
    let (scratch, x) = (Scratch::new(), array![[0.0], [1.0]]);
    let path = scratch.path("model");
    LogisticRegression::new().fit(&x, ["a", "b"]).unwrap().save(&path).unwrap();
    assert_fails(
        LinearFit::<f64>::load(&path),
        &["holds a `LogisticFit<f64>`, not a `LinearFit<f64>`"],
    );
    assert_fails(LogisticFit::<f32, String>::load(&path), &["not a `LogisticFit<f32>`"]);
    assert_fails(LogisticFit::<f64, u8>::load(&path), &["cannot be read as this"]);

    let (mut bytes, load) = (std::fs::read(&path).unwrap(), |bytes: &[u8]| {
        LogisticFit::<f64, String>::load(scratch.write("other", bytes))
    });
    assert_fails(load(b"a,b\n1,2\n"), &["not a model"]);
    bytes[8] = 2;
    assert_fails(load(&bytes), &["damaged"]);
    assert_fails(load(&resealed(bytes)), &["format 2", "upgrade"]);
}

/// Fails halfway through being written.
#[derive(Serialize)]
struct Unsavable(u8, #[serde(serialize_with = "refuse")] ());

fn refuse<S: serde::Serializer>((): &(), _: S) -> Result<S::Ok, S::Error> {
    Err(serde::ser::Error::custom("refused"))
}

impl Persist for Unsavable {
    fn kind() -> String {
        "Unsavable".into()
    }
}

#[test]
fn a_failed_save_leaves_the_old_file() {
    let scratch = Scratch::new();
    assert_fails(Unsavable(1, ()).save(scratch.write("model", b"old")), &["refused"]);
    assert_eq!(std::fs::read(scratch.path("model")).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_model_is_built_from_known_coefficients() {
    let x = array![[1.0, 2.0]];
    assert_eq!(
        LinearFit::from_coefficients([2.0, -1.0], 5.0).unwrap().predict(&x).unwrap()[0],
        5.0
    );
    let both =
        MultiOutputFit::from_coefficients(&array![[1.0, 0.0], [1.0, 1.0]], [0.0, 1.0]).unwrap();
    assert_eq!(both.predict(&x).unwrap(), array![[1.0, 4.0]]);
    let odds =
        LogisticFit::from_coefficients(["no", "yes"], &array![[3_f64.ln(), 0.0]], [0.0]).unwrap();
    assert_close(&odds.predict_proba(&x).unwrap(), &[0.25, 0.75], 1e-15);
    assert_fails(LogisticFit::from_coefficients(["yes", "no"], &x, [0.0]), &["sorted"]);
    assert_fails(LogisticFit::from_coefficients([1, 2, 3], &x, [0.0]), &["one for each"]);
    assert_fails(LinearFit::from_coefficients([f64::NAN], 0.0), &["finite"]);
    assert_fails(LinearFit::from_coefficients([0.0; 0], 0.0), &["a coefficient"]);
}
