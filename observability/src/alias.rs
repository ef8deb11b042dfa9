//! Serves metrics under a second name, so that dashboards made for another operator keep working.

use std::fmt::Write;

use parking_lot::Mutex;

type Relabel = dyn for<'a> Fn(&dyn Fn(&str) -> &'a str) -> Option<Vec<(&'static str, String)>> + Send;

struct Alias {
    of: String,
    name: &'static str,
    relabel: Box<Relabel>,
}

struct Computed {
    name: &'static str,
    help: &'static str,
    value: fn() -> f64,
}

static COMPUTED: Mutex<Vec<Computed>> = Mutex::new(Vec::new());
static ALIASES: Mutex<Vec<Alias>> = Mutex::new(Vec::new());

/// Serves the metric that was registered as `of` also as `name`, which gets no prefix.
///
/// `relabel` gets a function that looks up a label of the original series. It returns the copy's labels, or `None` to
/// leave the series out.
pub fn alias(
    of: &str,
    name: &'static str,
    relabel: impl for<'a> Fn(&dyn Fn(&str) -> &'a str) -> Option<Vec<(&'static str, String)>> + Send + 'static,
) {
    ALIASES.lock().push(Alias { of: format!("troupe_{of}"), name, relabel: Box::new(relabel) });
}

/// Serves a gauge that is computed on each scrape. Its name gets no prefix.
pub fn computed(name: &'static str, help: &'static str, value: fn() -> f64) {
    COMPUTED.lock().push(Computed { name, help, value });
}

/// Returns the lines that the aliases and computed gauges add to `exposition`.
pub(crate) fn copies(exposition: &str) -> String {
    let mut copies = String::new();
    for Computed { name, help, value } in COMPUTED.lock().iter() {
        let _ = writeln!(copies, "# HELP {name} {help}.\n# TYPE {name} gauge\n{name} {}", value());
    }
    for Alias { of, name, relabel } in ALIASES.lock().iter() {
        let heading = format!("# TYPE {of} ");
        let mut lines = exposition.lines().skip_while(|line| !line.starts_with(&heading));
        let Some(kind) = lines.next().and_then(|line| line.strip_prefix(&heading)) else { continue };
        let _ = writeln!(copies, "# HELP {name} The same as {of}.\n# TYPE {name} {kind}");
        for (series, value) in lines.map_while(|line| line.strip_prefix(of)?.rsplit_once(' ')) {
            let (suffix, labels) = series.split_once('{').unwrap_or((series, ""));
            let pairs: Vec<_> =
                labels.trim_end_matches("\"}").split("\",").filter_map(|pair| pair.split_once("=\"")).collect();
            let label =
                |label_name: &str| pairs.iter().find(|(name, _)| *name == label_name).map_or("", |(_, value)| value);
            let Some(mut labels) = relabel(&label) else { continue };
            labels.extend((suffix == "_bucket").then(|| ("le", label("le").into())));
            let labels: Vec<_> = labels.iter().map(|(name, value)| format!("{name}=\"{value}\"")).collect();
            let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
            let _ = writeln!(copies, "{name}{suffix}{labels} {value}");
        }
    }
    copies
}
