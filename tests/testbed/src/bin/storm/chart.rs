//! The report's ratios, as bars on a logarithmic scale.

use crate::report::{Report, rounded};

const ROW: usize = 18;
const TOP: usize = 52;

/// The horizontal position of a ratio, on a scale from 0.001 to 4.
fn x(ratio: f64) -> f64 {
    (800.0 + 110.0 * ratio.clamp(0.001, 4.0).log10()).round()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

pub fn svg(report: &Report) -> String {
    let figures: Vec<_> = report.figures.iter().filter_map(|figure| Some((figure, figure.ratio()?))).collect();
    let bottom = TOP + ROW * figures.len();
    let mut parts = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 930 {}" font-family="sans-serif" font-size="12">"#, bottom + 10),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        r#"<text x="465" y="18" text-anchor="middle" font-weight="bold">troupe's cost as a ratio to its peer's. Left is better; a tick marks the target.</text>"#.into(),
    ];
    for ratio in [0.001, 0.01, 0.1, 1.0] {
        let x = x(ratio);
        parts.push(format!(
            r##"<path d="M{x} {}V{bottom}" stroke="#ccc"/><text x="{x}" y="42" text-anchor="middle">{ratio}</text>"##,
            TOP - 4
        ));
    }
    for (row, (figure, ratio)) in figures.into_iter().enumerate() {
        let (y, left, right) = (TOP + ROW * row, x(ratio.min(1.0)), x(ratio.max(1.0)));
        let peer = figure.against.as_ref().map_or("", |(peer, _)| peer);
        let colour = if figure.is_met() { "#2b7bba" } else { "#d1495b" };
        parts.push(format!(
            r#"<text x="460" y="{}" text-anchor="end">{} ({})</text>"#,
            y + 11,
            escape(&figure.name),
            escape(peer)
        ));
        parts.push(format!(
            r#"<rect x="{left}" y="{y}" width="{}" height="13" fill="{colour}"/>"#,
            (right - left).max(1.0)
        ));
        parts.push(format!(r#"<text x="922" y="{}" text-anchor="end">{}</text>"#, y + 11, rounded(ratio)));
        parts.extend(
            figure
                .limit
                .map(|limit| format!(r#"<path d="M{} {}v17" stroke="black" stroke-width="2"/>"#, x(limit), y - 2)),
        );
    }
    parts.join("\n") + "\n</svg>\n"
}
