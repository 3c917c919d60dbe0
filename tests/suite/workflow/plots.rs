//! Pictures.

use ndarray::array;
use tercet::prelude::*;

use crate::support::*;

/// The text of a well-formed picture, and its number of dots and lines.
fn parse(plot: &Plot) -> (Vec<String>, usize) {
    let svg = plot.to_svg().unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let tagged =
        |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
    assert_eq!(tagged("script").count(), 0);
    (
        tagged("text").filter_map(|node| Some(node.text()?.trim().into())).collect(),
        tagged("circle").count(),
    )
}

#[test]
fn labels_stay_text_in_any_script() {
    let labels = ["<script>&\"'</script>", "北京", "bell\u{7}\u{ffff}!"];
    let points = array![[0.0, 0.0], [1.0, 2.0], [2.0, 1.0]];
    for plot in [Plot::scatter(&points, labels).unwrap(), Plot::map(&points, labels).unwrap()] {
        let (texts, dots) = parse(&plot.title("a < b").axes("]]>", "高度"));
        assert!(
            [labels[0], "北京", "bell  !", "a < b", "]]>", "高度"]
                .iter()
                .all(|label| texts.contains(&label.to_string())),
            "{texts:?}"
        );
        assert_eq!(dots, 3);
    }
}

#[test]
fn each_kind_of_plot_shows_what_it_is_of() {
    let mut wine = wine();
    let alcohol = wine.take_first_column();
    let fit = LogisticRegression::new().fit(&wine.x, &wine.labels).unwrap();
    let vectors =
        WordVectors::new(["猫", "dog", "owl"], normal(3, 4, 1).mapv(|x| x as f32)).unwrap();
    for (plot, text) in [
        (Plot::loss_curve(fit.report()), "iteration"),
        (
            Plot::regularization_path(
                &Lasso::path().fit_path(&wine.x, &alcohol).unwrap(),
                &wine.names,
            )
            .unwrap(),
            "proline",
        ),
        (Plot::scree(&Pca::new(3).fit(&wine.x).unwrap()), "together"),
        (Plot::roc(&Roc::new([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], &1).unwrap()), "ROC, area 0.750"),
        (Plot::residuals(&alcohol, wine.x.column(0)).unwrap(), "predicted"),
        (Plot::word_map(&vectors, &["猫", "dog", "owl"]).unwrap(), "猫"),
    ] {
        assert!(parse(&plot).0.contains(&text.into()), "{text}");
    }
}

#[test]
fn any_finite_range_is_drawn_with_distinct_ticks() {
    for [low, high] in [
        [0.0, 0.0],
        [1e9, 1e9 + 0.01],
        [1.0, 1.0 + 1e-15],
        [1e-300, 2e-300],
        [-1e100, 1e100],
        [1e-9, 1e3],
        [2.0, 3.0],
    ] {
        for is_logarithmic in [false, true] {
            let plot = Plot::new()
                .line("", [[low, 1000.0], [high, 1001.0]])
                .logarithmic(is_logarithmic, false);
            let mut ticks = parse(&plot).0;
            ticks.retain(|text| {
                text.parse::<f64>().is_ok_and(|tick| !(999.0..1002.0).contains(&tick))
            });
            assert!(
                ticks.len() > 1 && ticks.windows(2).all(|pair| pair[0] != pair[1]),
                "{ticks:?}"
            );
        }
    }
    assert_eq!(parse(&Plot::new()).1, 0);
    assert_fails(Plot::new().dots("", [[0.0, f64::NAN]]).to_svg(), &["NaN"]);
    assert_fails(Plot::scatter(&array![[0.0]], ["a"]), &["2 columns"]);
    assert!(parse(&Plot::scatter(&normal(100_000, 2, 1), vec![0; 100_000]).unwrap()).1 < 30_000);
}
