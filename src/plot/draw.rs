//! Draws a plot with plotters.

use foldhash::HashSet;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::axes::Scale;
use super::labels::{self, printable};
use super::{Plot, Series, Style};
use crate::error::{Error, Result};

/// The room for the data, and the margins around it, in pixels.
const WIDTH: i32 = 680;
const HEIGHT: i32 = 480;
const LEFT: i32 = 90;
const TOP: i32 = 50;
const BOTTOM: i32 = 60;
const RIGHT: i32 = 30;
const EDGE: i32 = 10;

/// The legend's rows. Later series are drawn, but not named.
const LEGEND_ROWS: usize = 24;
/// Viewers take each letter from the first of these that has it.
const FONTS: &str = "Helvetica, Arial, Noto Sans CJK SC, PingFang SC, Microsoft YaHei, sans-serif";
/// Tableau's ten colours.
const COLORS: [u32; 10] = [
    0x1f77b4, 0xff7f0e, 0x2ca02c, 0xd62728, 0x9467bd, 0x8c564b, 0xe377c2, 0x7f7f7f, 0xbcbd22,
    0x17becf,
];

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub(super) fn svg(plot: &Plot) -> Result<String> {
    let mut scales = [Scale::new(plot, 0)?, Scale::new(plot, 1)?];
    if plot.keeps_shape {
        let unit =
            (scales[0].length() / f64::from(WIDTH)).max(scales[1].length() / f64::from(HEIGHT));
        scales[0].widen_to(unit * f64::from(WIDTH));
        scales[1].widen_to(unit * f64::from(HEIGHT));
    }
    let named = plot.series.iter().enumerate().filter(|(_, series)| !series.name.is_empty());
    let legend: Vec<_> =
        named.map(|(at, series)| (at, printable(&series.name, 36))).take(LEGEND_ROWS + 1).collect();
    let beside = legend.iter().map(|(_, name)| 30 + labels::width(name).max(60)).max().unwrap_or(0);

    let mut svg = String::new();
    let size = ((LEFT + WIDTH + RIGHT + beside) as u32, (TOP + HEIGHT + BOTTOM) as u32);
    let canvas = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    let drawn = draw(plot, &scales, &canvas).and_then(|()| draw_legend(plot, &legend, &canvas));
    drawn
        .and_then(|()| canvas.present())
        .map_err(|cause| Error::Plot { cause: cause.to_string() })?;
    drop(canvas);
    Ok(svg)
}

fn draw(plot: &Plot, [across, up]: &[Scale; 2], canvas: &Canvas) -> Drawn {
    canvas.fill(&WHITE)?;
    canvas.draw(&Text::new(printable(&plot.title, 75), (LEFT, 16), (FONTS, 22)))?;
    let mut chart = ChartBuilder::on(canvas)
        .margin_top(TOP)
        .margin_right(canvas.dim_in_pixel().0 as i32 - LEFT - WIDTH)
        .margin_bottom(EDGE)
        .x_label_area_size(BOTTOM - EDGE)
        .margin_left(EDGE)
        .y_label_area_size(LEFT - EDGE)
        .build_cartesian_2d(across.range.clone(), up.range.clone())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.08))
        .label_style((FONTS, 15))
        .axis_desc_style((FONTS, 17))
        .x_labels(across.ticks())
        .y_labels(up.ticks())
        .x_label_formatter(&|&x| across.label(x))
        .y_label_formatter(&|&y| up.label(y))
        .x_desc(printable(&plot.axes[0], 90))
        .y_desc(printable(&plot.axes[1], 60))
        .draw()?;

    let pixels = |series: &Series| -> Vec<(i32, i32)> {
        series
            .points
            .iter()
            .map(|&[x, y]| chart.backend_coord(&(across.place(x), up.place(y))))
            .collect()
    };
    let is_crowded = plot.series.iter().map(|series| series.points.len()).sum::<usize>() > 3000;
    let mut covered = HashSet::default();
    for (at, series) in plot.series.iter().enumerate() {
        let mut pixels = pixels(series);
        if series.style == Style::Dots {
            pixels.retain(|&(x, y)| covered.insert((x / 2, y / 2, at % COLORS.len())));
            let (radius, style) =
                (if is_crowded { 2 } else { 3 }, color(at, series).mix(0.7).filled());
            pixels
                .into_iter()
                .try_for_each(|pixel| canvas.draw(&Circle::new(pixel, radius, style)))?;
        } else {
            pixels.dedup();
            canvas.draw(&PathElement::new(pixels, color(at, series).stroke_width(2)))?;
        }
    }
    let names: Vec<String> = plot.names.iter().map(|name| printable(name, 36)).collect();
    let points = plot.series.first().filter(|_| !names.is_empty()).map_or(Vec::new(), pixels);
    let corners = labels::place(&points, &names, [LEFT, LEFT + WIDTH + RIGHT]);
    names
        .into_iter()
        .zip(corners)
        .try_for_each(|(name, corner)| canvas.draw(&Text::new(name, corner, (FONTS, 16))))
}

fn draw_legend(plot: &Plot, legend: &[(usize, String)], canvas: &Canvas) -> Drawn {
    for (row, (at, name)) in legend.iter().enumerate() {
        let (x, y) = (LEFT + WIDTH + 16, TOP + 20 * row as i32);
        if row == LEGEND_ROWS {
            return canvas.draw(&Text::new("and more", (x + 18, y), (FONTS, 16)));
        }
        canvas.draw(&Rectangle::new(
            [(x, y), (x + 11, y + 11)],
            color(*at, &plot.series[*at]).filled(),
        ))?;
        canvas.draw(&Text::new(name.as_str(), (x + 18, y), (FONTS, 16)))?;
    }
    Ok(())
}

/// After ten series the colours come again, darker.
fn color(at: usize, series: &Series) -> RGBColor {
    let [_, red, green, blue] = COLORS[at % COLORS.len()].to_be_bytes();
    match series.style {
        Style::Guide => RGBColor(150, 150, 150),
        _ if at / COLORS.len() % 2 == 1 => RGBColor(red / 2, green / 2, blue / 2),
        _ => RGBColor(red, green, blue),
    }
}
