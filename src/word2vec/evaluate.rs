//! Scores word vectors on analogy questions and on people's judgements of similarity.

use std::path::Path;

use foldhash::HashMap;

use super::WordVectors;
use super::lines::{Lines, finite};
use crate::error::{Error, Result};
use crate::file;

/// How many questions were answered rightly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The right answers.
    pub correct: usize,
    /// The questions that were asked.
    pub asked: usize,
    /// The questions that were not, because one of their words is unknown.
    pub skipped: usize,
}

impl Accuracy {
    /// The share of right answers among the questions asked; NaN if none was.
    pub fn share(&self) -> f64 {
        self.correct as f64 / self.asked as f64
    }
}

/// The result of [`WordVectors::score_analogies`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnalogyScore {
    /// Over the whole file.
    pub total: Accuracy,
    /// For each of its sections, by name.
    pub sections: Vec<(String, Accuracy)>,
}

/// The result of [`WordVectors::score_similarities`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SimilarityScore {
    /// The correlation of the ranks of cosines and judgements: the figure that papers give.
    pub spearman: f64,
    /// The correlation of their values.
    pub pearson: f64,
    /// The pairs that were compared.
    pub pairs: usize,
    /// The pairs that were not, because one of their words is unknown.
    pub skipped: usize,
}

impl WordVectors {
    /// Answers a file of analogies, as gensim's `evaluate_word_analogies` does.
    ///
    /// A line is `: section` or four words, "a is to b as c is to d". Case is folded, and only the
    /// first `words` words can be asked about or be answers (gensim's default is 300,000).
    ///
    /// # Errors
    ///
    /// If a line is neither, or no question can be asked.
    pub fn score_analogies(&self, path: impl AsRef<Path>, words: usize) -> Result<AnalogyScore> {
        let (path, folded) = (path.as_ref(), Folded::new(self, words));
        let mut lines = Lines::new(path, file::open(path)?);
        let mut sections: Vec<(String, Accuracy)> = Vec::new();
        let (mut queries, mut answers) = (Vec::new(), Vec::new());
        while lines.advance()? {
            if let Some(name) = lines.text().strip_prefix(": ") {
                sections.push((name.trim().into(), Accuracy::default()));
                continue;
            }
            let fields: Vec<_> = lines.text().split_whitespace().map(|w| folded.rows(w)).collect();
            if fields.len() != 4 {
                return Err(lines.expected("four words, or `: section`", lines.text()));
            }
            if sections.is_empty() {
                sections.push(Default::default());
            }
            let section = sections.len() - 1;
            if let [Some(a), Some(b), Some(c), Some(answer)] = fields[..] {
                let mut query = self.index().query(&[b[0], c[0]], &[a[0]]);
                query.exclude(&[a, b, c].concat());
                queries.push(query);
                answers.push((section, answer));
            } else {
                sections[section].1.skipped += 1;
            }
        }
        let found = self.index().nearest_each(&queries, 1, words.min(self.len()));
        for ((section, answer), found) in answers.into_iter().zip(found) {
            let accuracy = &mut sections[section].1;
            accuracy.asked += 1;
            accuracy.correct += found.iter().filter(|(row, _)| answer.contains(row)).count();
        }
        let total = sections.iter().fold(Accuracy::default(), |sum, (_, part)| Accuracy {
            correct: sum.correct + part.correct,
            asked: sum.asked + part.asked,
            skipped: sum.skipped + part.skipped,
        });
        if total.asked == 0 {
            return Err(Error::NothingToScore {
                path: path.to_owned(),
                usable: 0,
                skipped: total.skipped,
            });
        }
        Ok(AnalogyScore { total, sections })
    }

    /// Correlates cosines with a file of judgements, as gensim's `evaluate_word_pairs` does.
    ///
    /// A line is two words and a number, between tabs, semicolons, commas or spaces. Lines that
    /// start with `#` are comments, and a title and the columns' names may come first. Case is
    /// folded, and only the first `words` words count as known (gensim's default is 300,000).
    ///
    /// # Errors
    ///
    /// If a line is anything else, or the known pairs are too few or too alike to correlate.
    pub fn score_similarities(
        &self,
        path: impl AsRef<Path>,
        words: usize,
    ) -> Result<SimilarityScore> {
        let (path, folded) = (path.as_ref(), Folded::new(self, words));
        let mut lines = Lines::new(path, file::open(path)?);
        let (mut cosines, mut judgements) = (Vec::new(), Vec::new());
        let (mut skipped, mut is_named) = (0, false);
        while lines.advance()? {
            let line = lines.text();
            if line.starts_with('#') || line.chars().all(|c| SEPARATORS.contains(&c)) {
                continue;
            }
            let may_be_heading = !is_named && cosines.len() + skipped == 0;
            match parse_judgement(line) {
                Some((a, b, judgement)) => match folded.rows(a).zip(folded.rows(b)) {
                    Some((a, b)) => {
                        cosines.push(self.index().cosine(a[0], b[0]).into());
                        judgements.push(judgement);
                    }
                    None => skipped += 1,
                },
                None if may_be_heading && !line.ends_with(|c: char| c.is_ascii_digit()) => {
                    // The columns' names are the last line that is not data.
                    is_named = fields_of(line).len() == 3
                }
                None => return Err(lines.expected("two words and a number", line)),
            }
        }
        let (pairs, pearson) = (cosines.len(), correlation(&cosines, &judgements));
        let spearman = correlation(&ranks(&cosines), &ranks(&judgements));
        if spearman.is_nan() {
            return Err(Error::NothingToScore { path: path.to_owned(), usable: pairs, skipped });
        }
        Ok(SimilarityScore { spearman, pearson, pairs, skipped })
    }
}

const SEPARATORS: [char; 4] = ['\t', ';', ',', ' '];

fn fields_of(line: &str) -> Vec<&str> {
    let separator = SEPARATORS.into_iter().find(|&separator| line.contains(separator));
    let fields = line.split(separator.unwrap_or(' ')).map(|field| field.trim().trim_matches('"'));
    fields.filter(|field| !field.is_empty()).collect()
}

fn parse_judgement(line: &str) -> Option<(&str, &str, f64)> {
    let [a, b, judgement] = fields_of(line)[..] else { return None };
    // No rating is in the thousands, so a comma is a decimal one.
    Some((a, b, finite(&judgement.replace(',', "."))?))
}

/// The rows of each word in upper case, the commonest spelling first.
struct Folded(HashMap<String, Vec<usize>>);

impl Folded {
    fn new(vectors: &WordVectors, words: usize) -> Self {
        let mut rows = HashMap::<_, Vec<_>>::default();
        for (row, word) in vectors.words().take(words).enumerate() {
            rows.entry(word.to_uppercase()).or_default().push(row);
        }
        Self(rows)
    }

    fn rows(&self, word: &str) -> Option<&[usize]> {
        self.0.get(&word.to_uppercase()).map(Vec::as_slice)
    }
}

fn correlation(x: &[f64], y: &[f64]) -> f64 {
    let centered = |values: &[f64]| {
        ndarray::aview1(values).to_owned() - values.iter().sum::<f64>() / values.len() as f64
    };
    let (x, y) = (centered(x), centered(y));
    x.dot(&y) / (x.dot(&x) * y.dot(&y)).sqrt()
}

/// Equal values share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        sorted.partition_point(|v| v < value) + sorted.partition_point(|v| v <= value)
    };
    values.iter().map(|value| rank(value) as f64 / 2.0).collect()
}
