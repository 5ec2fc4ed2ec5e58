//! A line chart, drawn on the server, which follows the theme and is updated like any other part of a page.

use std::fmt::Write;

use maud::{Markup, html};

use super::text::{time, utc};
use crate::trends::Point;

const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 100.0;
/// How many stretches show their highest value under the pointer.
const READINGS: usize = 40;

/// The lowest of 1, 2, 4, 6 and 8 times a power of ten that lies above the value.
fn ceiling(highest: f64) -> f64 {
    let power = 10_f64.powf(highest.log10().floor());
    let above = [2.0, 4.0, 6.0, 8.0, 10.0].map(|step| step * power).into_iter().find(|&top| top > highest);
    above.unwrap_or(1.0)
}

pub(crate) fn chart(title: &str, points: &[Point], show: fn(f64) -> String) -> Markup {
    let (first, last) = (points.first().map_or(0, |point| point.0), points.last().map_or(0, |point| point.0));
    let highest = points.iter().map(|point| point.1).fold(0.0, f64::max);
    let top = ceiling(highest);
    let x =
        |at: u64| if last > first { at.saturating_sub(first) as f64 / (last - first) as f64 * WIDTH } else { WIDTH };
    let mut line = String::new();
    for &(at, value) in points {
        let y = HEIGHT - value / top * HEIGHT;
        if line.is_empty() {
            write!(line, "M0 {y:.1}").ok();
        }
        write!(line, "L{:.1} {y:.1}", x(at)).ok();
    }
    let stretches = points.chunks(points.len().div_ceil(READINGS).max(1));
    let ends = stretches.clone().skip(1).map(|stretch| x(stretch[0].0)).chain([WIDTH]);
    html! {
        figure.chart {
            figcaption { span { (title) } span { (points.last().map_or("–".into(), |point| show(point.1))) } }
            small { (show(top)) }
            svg viewBox="0 0 600 100" preserveAspectRatio="none" role="img"
                aria-label=(t!("{}, at most {}", "{}，最高 {}", title, show(highest))) {
                path.grid d="M0 0H600M0 50H600M0 100H600" {}
                @if !points.is_empty() { path.area d={ (line) "V100H0z" } {} path.line d=(line) {} }
                @for (stretch, end) in stretches.zip(ends) {
                    @let start = x(stretch[0].0);
                    rect x=(format!("{start:.1}")) width=(format!("{:.1}", (end - start).max(0.0))) height="100" {
                        title data-time=(utc(stretch[0].0)) {
                            (show(stretch.iter().map(|point| point.1).fold(0.0, f64::max)))
                        }
                    }
                }
            }
            small.axis { @if points.is_empty() { (t!("No data yet", "暂无数据")) } @else { (time(first)) (time(last)) } }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_axis_ends_on_a_round_number_above_the_line() {
        assert_eq!([0.0, 1.0, 7.0, 99.0, 100.0, 4500.0].map(super::ceiling), [1.0, 2.0, 8.0, 100.0, 200.0, 6000.0]);
    }
}
