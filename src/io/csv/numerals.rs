//! Numbers as people write them.

/// What may stand between groups of three digits, besides the mark that is not the decimal one.
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The finite number that `cell` is, given the decimal `mark`.
pub(super) fn parse(cell: &str, mark: u8) -> Option<f64> {
    let plainly = |text: &str| fast_float2::parse::<f64, _>(text).ok().filter(|x| x.is_finite());
    if mark == b'.'
        && let Some(value) = plainly(cell)
    {
        return Some(value);
    }
    let (is_negative, digits) = match cell.strip_prefix(['-', '−']) {
        Some(digits) => (true, digits),
        None => (false, cell.strip_prefix('+').unwrap_or(cell)),
    };
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == char::from(mark)) {
        return None;
    }
    let (whole, fraction) = digits.split_once(char::from(mark)).unwrap_or((digits, ""));
    let other_mark = if mark == b'.' { ',' } else { '.' };
    let mut plain = String::with_capacity(cell.len() + 1);
    let groups = || whole.split(|c| c == other_mark || GROUPING.contains(&c));
    if groups().nth(1).is_some() {
        let is_group = |(at, group): (usize, &str)| {
            let fits = if at == 0 {
                (1..=3).contains(&group.len()) && !group.starts_with('0')
            } else {
                group.len() == 3
            };
            fits && group.bytes().all(|byte| byte.is_ascii_digit())
        };
        groups().enumerate().all(is_group).then_some(())?;
    }
    plain.extend(groups());
    if whole.len() < digits.len() {
        plain.extend([".", fraction]);
    }
    plainly(&plain).map(|value| if is_negative { -value } else { value })
}

/// Whether a cell that is not a number was meant for one: `$12`, `5 %`, `3 kg`, `(3.5)`, `<0.1` or `1,5.2`.
pub(super) fn resembles_number(cell: &str) -> bool {
    let is_trimming = |c: char| "$€£¥₹%‰()<>≤≥~=\"*+-−".contains(c) || c.is_whitespace();
    let is_unit =
        |unit: &str| unit.chars().count() <= 4 && !unit.contains(|c: char| c.is_ascii_digit());
    let core = cell
        .rsplit_once(' ')
        .filter(|(_, unit)| is_unit(unit))
        .map_or(cell, |(core, _)| core)
        .trim_matches(is_trimming);
    core.contains(|c: char| c.is_ascii_digit())
        && core.chars().all(|c| c.is_ascii_digit() || ".,".contains(c) || GROUPING.contains(&c))
        // Dates and addresses have the same point twice, and groups of other lengths.
        && core.split('.').count() < 3
}

/// What some cells say about their decimal mark.
#[derive(Default)]
pub(super) struct Evidence {
    points: usize,
    commas: usize,
}

impl Evidence {
    /// Weighs a cell, and says whether it is another number under each mark, as 1,234 is.
    pub fn add(&mut self, cell: &str) -> bool {
        if !cell.contains(['.', ',']) {
            return false;
        }
        let [point, comma] = [b'.', b','].map(|mark| parse(cell, mark).is_some());
        self.points += usize::from(point && !comma);
        self.commas += usize::from(comma && !point);
        point && comma
    }

    pub fn mark(&self) -> Option<u8> {
        (self.points + self.commas > 0).then_some(if self.commas > self.points {
            b','
        } else {
            b'.'
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_has_one_decimal_mark_and_groups_of_three() {
        for (cell, by_point, by_comma) in [
            ("1.5", Some(1.5), None),
            ("-1,5e3", None, Some(-1500.0)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0.123", Some(0.123), None),
            ("1.234.567,5", None, Some(1_234_567.5)),
            ("−1\u{a0}234", Some(-1234.0), Some(-1234.0)),
            ("12,34,567", None, None),
            ("1,2,3", None, None),
            ("--1", None, None),
            ("inf", None, None),
            ("1e999", None, None),
            (",", None, None),
        ] {
            assert_eq!([parse(cell, b'.'), parse(cell, b',')], [by_point, by_comma], "{cell}");
        }
    }
}
