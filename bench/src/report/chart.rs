//! An SVG chart of how many times better Rollcall is in each row that has a peer, on a logarithmic axis.

use std::fmt;

use super::Results;
use super::results::Line;
use crate::figure::Target;

const WIDTH: f64 = 860.0;
/// The titles are left of the plot, and the figures right of it.
const PLOT_LEFT: f64 = 270.0;
const PLOT_RIGHT: f64 = 740.0;
const TOP: f64 = 72.0;
const ROW_HEIGHT: f64 = 20.0;

/// The chart has a background of its own, so it is readable on a page whose theme is not the browser's.
const STYLE: &str = "text{font:13px sans-serif;fill:#1f2328}.paper{fill:#fff}.grid{stroke:#8c959f;stroke-opacity:.5}\
    .target{stroke:#1f2328;stroke-width:2.5}.met{fill:#4393e4}.missed{fill:#e8833a}\
    @media(prefers-color-scheme:dark){text{fill:#e6edf3}.paper{fill:#0d1117}.target{stroke:#e6edf3}}";

pub(super) struct Chart<'a> {
    bars: Vec<(Line<'a>, f64)>,
    /// The ends of the axis, as powers of ten.
    least: f64,
    most: f64,
}

impl<'a> Chart<'a> {
    pub(super) fn of(results: &'a Results) -> Self {
        let with_peers = results.lines().filter(|line| line.values.len() > 1);
        let bars: Vec<_> = with_peers.filter_map(|line| line.ratio.map(|ratio| (line, ratio))).collect();
        let marks = bars.iter().flat_map(|(line, ratio)| target(line).into_iter().chain([*ratio]));
        let (least, most) = marks.fold((1.0_f64, 10.0_f64), |(least, most), mark| (least.min(mark), most.max(mark)));
        Self { bars, least: least.log10() - 0.1, most: most.log10() + 0.1 }
    }

    fn x(&self, ratio: f64) -> f64 {
        (PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (ratio.log10() - self.least) / (self.most - self.least)).round()
    }

    fn bar(&self, f: &mut fmt::Formatter<'_>, top: f64, line: &Line<'_>, ratio: f64) -> fmt::Result {
        let (class, remark) = if line.is_met == Some(false) { ("missed", ", missed") } else { ("met", "") };
        let (left, width) = (self.x(ratio.min(1.0)), (self.x(ratio) - self.x(1.0)).abs());
        let (baseline, title, figure) = (top + 14.0, line.figure.title, line.figure.show_ratio(ratio));
        write!(f, r#"<text x="{}" y="{baseline}" text-anchor="end">{title}</text>"#, PLOT_LEFT - 6.0)?;
        write!(f, r#"<rect class="{class}" x="{left}" y="{}" width="{width}" height="12"/>"#, top + 4.0)?;
        if let Some(target) = target(line) {
            write!(f, r#"<path class="target" d="M{} {}v16"/>"#, self.x(target), top + 2.0)?;
        }
        writeln!(f, r#"<text x="{}" y="{baseline}">{figure}{remark}</text>"#, PLOT_RIGHT + 6.0)
    }
}

fn target(line: &Line<'_>) -> Option<f64> {
    match line.figure.target {
        Target::Times(factor) | Target::TimesThan(factor, _) => Some(factor),
        _ => None,
    }
}

impl fmt::Display for Chart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bottom = TOP + ROW_HEIGHT * self.bars.len() as f64;
        let height = bottom + 12.0;
        writeln!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}">"#)?;
        writeln!(f, r#"<style>{STYLE}</style><rect class="paper" width="100%" height="100%" rx="6"/>"#)?;
        let heading = "Times better than the best peer, on a logarithmic axis. A stroke marks the target.";
        writeln!(f, r#"<text x="{}" y="28" text-anchor="middle">{heading}</text>"#, WIDTH / 2.0)?;
        let steps = (0..=self.most as u32).flat_map(|power| [1, 3].map(|digit| digit * 10_u64.pow(power)));
        for step in steps.filter(|&step| (step as f64).log10() <= self.most) {
            let x = self.x(step as f64);
            write!(f, r#"<path class="grid" d="M{x} {}V{bottom}"/>"#, TOP - 4.0)?;
            writeln!(f, r#"<text x="{x}" y="{}" text-anchor="middle">{step}×</text>"#, TOP - 10.0)?;
        }
        for (place, (line, ratio)) in self.bars.iter().enumerate() {
            self.bar(f, TOP + ROW_HEIGHT * place as f64, line, *ratio)?;
        }
        writeln!(f, "</svg>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_start_at_one_and_only_rows_with_a_peer_have_them() {
        let results = r#"{"grpc-register": {"Rollcall": [2.0], "Nacos": [1.0]}, "scale-crowd": {"Rollcall": [2, 1, 1, 1]},
            "grpc-push": {"Rollcall": [1.0], "Nacos": [1000.0]}}"#;
        let results = serde_json::from_str(results).unwrap();
        let chart = Chart::of(&results);
        let [half, one, two, target, most] = [0.5, 1.0, 2.0, 200.0, 1000.0].map(|ratio| chart.x(ratio));
        assert!(PLOT_LEFT < half && most < PLOT_RIGHT && ((two - one) - (one - half)).abs() <= 1.0);
        let svg = chart.to_string();
        assert!(svg.contains(&format!(r#"class="missed" x="{half}" y="76" width="{}""#, one - half)), "{svg}");
        assert!(svg.contains(&format!(r#"class="met" x="{one}" y="96" width="{}""#, most - one)), "{svg}");
        assert!(svg.contains(&format!(r#"class="target" d="M{target} 94v16""#)) && !svg.contains("15,000"), "{svg}");
    }
}
