//! The figures, and their table.

use std::fmt;

use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    seed: u64,
    machine: String,
    pub figures: Vec<Figure>,
}

/// One measurement. Lower is better in every figure.
#[derive(Serialize)]
pub struct Figure {
    pub name: String,
    unit: &'static str,
    #[serde(rename = "ours")]
    pub value: f64,
    /// The name and value of the peer that the figure is compared with.
    pub against: Option<(String, f64)>,
    /// The target: an upper limit on the ratio, or on the value if there is no peer.
    pub limit: Option<f64>,
}

impl Report {
    pub fn new(seed: u64) -> Self {
        let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpus
            .lines()
            .find_map(|line| line.strip_prefix("model name")?.split_once(": "))
            .map_or("", |(_, model)| model);
        let cores = std::thread::available_parallelism().map_or(0, usize::from);
        Self { seed, machine: format!("{cores} cores, {model}"), figures: Vec::new() }
    }

    pub fn add(&mut self, name: impl Into<String>, value: f64, unit: &'static str) -> &mut Figure {
        self.figures.push_mut(Figure { name: name.into(), unit, value, against: None, limit: None })
    }
}

impl Figure {
    pub fn against(&mut self, peer: &str, value: f64) -> &mut Self {
        self.against = Some((peer.into(), value));
        self
    }

    pub fn at_most(&mut self, limit: f64) {
        self.limit = Some(limit);
    }

    pub fn ratio(&self) -> Option<f64> {
        self.against.as_ref().map(|(_, peer_value)| self.value / peer_value)
    }

    pub fn is_met(&self) -> bool {
        self.limit.is_none_or(|limit| self.ratio().unwrap_or(self.value) <= limit)
    }
}

/// Formats a value to about three significant digits.
pub fn rounded(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) };
    format!("{value:.*}", decimals as usize)
}

/// The table is Markdown, so that it can be pasted into the docs.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![["Lower is better", "troupe", "Against", "Ratio", "Target"].map(String::from)];
        rows.extend(self.figures.iter().map(|figure| {
            let amount = |value| format!("{} {}", rounded(value), figure.unit).trim_end().to_owned();
            let verdict = if figure.is_met() { "met" } else { "MISSED" };
            [
                figure.name.clone(),
                amount(figure.value),
                figure.against.as_ref().map(|(peer, value)| format!("{peer}: {}", amount(*value))).unwrap_or_default(),
                figure.ratio().map(rounded).unwrap_or_default(),
                figure.limit.map(|limit| format!("≤ {}, {verdict}", rounded(limit))).unwrap_or_default(),
            ]
        }));
        let widths: [usize; 5] =
            std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
        rows.insert(1, widths.map(|width| "-".repeat(width)));
        writeln!(f, "Seed {}; {}\n", self.seed, self.machine)?;
        for row in rows {
            row.iter().zip(widths).try_for_each(|(cell, width)| write!(f, "| {cell:width$} "))?;
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
