//! Users' text in a picture.

/// Text that XML can hold and that fits `room` columns. The back end escapes what is left.
pub(super) fn printable(text: &str, room: i32) -> String {
    let (mut shown, mut used) = (String::new(), 0);
    for letter in text.chars() {
        used += columns(letter);
        if used > room {
            return shown + "…";
        }
        shown.push(if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') {
            ' '
        } else {
            letter
        });
    }
    shown
}

/// East Asian letters are twice as wide as others.
fn columns(letter: char) -> i32 {
    if letter >= '\u{2e80}' { 2 } else { 1 }
}

pub(super) const HEIGHT: i32 = 13;

/// About how many pixels wide a label is.
pub(super) fn width(text: &str) -> i32 {
    7 * text.chars().map(columns).sum::<i32>() + 3
}

type Corner = (i32, i32);

/// The top left corner of each point's label: the side of it that covers least of what is there.
pub(super) fn place(
    points: &[Corner],
    labels: &[String],
    [left_edge, right_edge]: [i32; 2],
) -> Vec<Corner> {
    /// With more labels than this, the picture is crowded however they are placed.
    const COMPARED: usize = 500;
    let mut taken: Vec<(Corner, Corner)> =
        points.iter().take(COMPARED).map(|&(x, y)| ((x - 3, y - 3), (6, 6))).collect();
    let shared = |(a, a_length): (i32, i32), (b, b_length): (i32, i32)| {
        ((a + a_length).min(b + b_length) - a.max(b)).max(0)
    };
    let place = |(&(x, y), label): (&Corner, &String)| {
        let width = width(label);
        let (right, left, middle) = (x + 6, x - 6 - width, x - width / 2);
        let (level, above, below) = (y - HEIGHT / 2, y - 4 - HEIGHT, y + 5);
        let covered = |&(x, y): &Corner| {
            let overlap = |&(at, size): &(Corner, Corner)| {
                shared((x, width), (at.0, size.0)) * shared((y, HEIGHT), (at.1, size.1))
            };
            taken.iter().map(overlap).sum::<i32>()
                + HEIGHT * (x + width - right_edge).max(left_edge - x).max(0)
        };
        let sides = [
            (right, level),
            (left, level),
            (middle, above),
            (middle, below),
            (right, above),
            (right, below),
            (left, above),
            (left, below),
        ];
        let corner = sides.into_iter().min_by_key(covered).unwrap_or(sides[0]);
        if taken.len() < 2 * COMPARED {
            taken.push((corner, (width, HEIGHT)));
        }
        corner
    };
    points.iter().zip(labels).map(place).collect()
}
