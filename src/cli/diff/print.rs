//! A report for people: as text, and as Markdown for a pull request.

use std::collections::{BTreeMap, HashSet};

use super::edits::Cause;
use super::report::{Change, Report};
use crate::gateway::Class;
use crate::util::printable;

/// More changes than this to the same details are folded into one entry.
const MAX_ALIKE: usize = 5;
const MAX_FINDINGS: usize = 10;
/// GitHub takes 65,536 characters in a comment.
const MAX_MARKDOWN_BYTES: usize = 60_000;
const MAX_TEXT_CHARACTERS: usize = 500;

/// One change, with any that are folded into it.
struct Entry {
    kinds: String,
    requests: String,
    sides: [String; 2],
    /// Pairs of a label and its text.
    lines: Vec<(&'static str, String)>,
}

pub fn text(report: &Report) -> String {
    let entries = entries(report).into_iter().map(|Entry { kinds, requests, sides: [before, after], lines }| {
        let lines = lines.into_iter().map(|(label, text)| format!("    {label:<8} {}\n", plain(&text)));
        format!(
            "\n{kinds}: {}\n    {} → {}\n{}",
            plain(&requests),
            plain(&before),
            plain(&after),
            lines.collect::<String>()
        )
    });
    let notes: String = notes(report).map(|note| plain(&note) + "\n").collect();
    format!("{}\n{}{}{notes}", headline(report), entries.collect::<String>(), if notes.is_empty() { "" } else { "\n" })
}

pub fn markdown(report: &Report) -> String {
    let entries = entries(report).into_iter().map(|Entry { kinds, requests, sides: [before, after], lines }| {
        let lines: String = lines.into_iter().map(|(label, text)| format!("  - {label}: {}\n", code(&text))).collect();
        format!("- **{kinds}**: {}\n  - {} → {}\n{lines}", code(&requests), code(&before), code(&after))
    });
    let mut text = format!("### troupe diff: {}\n\n", headline(report));
    for part in entries.chain(notes(report).map(|note| format!("\n{}\n", code(&note)))) {
        if text.len() + part.len() > MAX_MARKDOWN_BYTES {
            return text + "\nThere is more, which `troupe diff` prints as text.\n";
        }
        text += &part;
    }
    text
}

fn headline(report: &Report) -> String {
    if report.changes.is_empty() { "No request changes.".into() } else { report.summary.to_string() }
}

fn notes(report: &Report) -> impl Iterator<Item = String> {
    let more = report.findings.0.len().saturating_sub(MAX_FINDINGS);
    let findings = report.findings.0.iter().take(MAX_FINDINGS).map(ToString::to_string);
    findings
        .chain((more > 0).then(|| format!("and {more} more")))
        .chain(report.assumed.iter().map(|it| format!("note: {it}")))
}

fn entries(report: &Report) -> Vec<Entry> {
    let mut alike = BTreeMap::<_, Vec<&Change>>::new();
    for change in &report.changes {
        alike
            .entry((change.kinds.is_empty(), &change.kinds, !change.certain, &change.details))
            .or_default()
            .push(change);
    }
    let groups = alike.values().flat_map(|all| all.chunks(if all.len() > MAX_ALIKE { all.len() } else { 1 }));
    groups.filter_map(|group| Some(entry(group.split_first()?, report.has_several_data_planes))).collect()
}

fn entry((change, folded): (&&Change, &[&Change]), names_data_plane: bool) -> Entry {
    let mut kinds = Vec::from_iter(change.kinds.iter().map(|kind| kind.name()));
    kinds.extend(if change.certain { kinds.is_empty().then_some("change") } else { Some("may differ") });
    let data_plane = if names_data_plane { format!(", on {}", change.data_plane) } else { String::new() };
    let cause = |Cause { object, edit, at }: &Cause| {
        format!("{object} is {edit}{}", at.as_ref().map(|at| format!(" ({at})")).unwrap_or_default())
    };
    let examples = change.classes.iter().filter(|class| class.host == change.classes[0].host);
    let example = examples.min_by_key(|class| class.scheme != "https").and_then(|class| class.example.as_ref());
    let others = requests(folded.iter().flat_map(|change| &change.classes));
    let lines = [
        ("Cause", first_few(change.causes.iter().map(cause), 2)),
        ("Because", first_few(change.reasons.iter().cloned(), 1)),
        ("Try", example.map(|example| example.command.clone()).unwrap_or_default()),
        (
            "Likewise",
            if folded.is_empty() { String::new() } else { format!("{} more such changes, for {others}", folded.len()) },
        ),
    ];
    Entry {
        kinds: kinds.join(", "),
        requests: requests(change.classes.iter()) + &data_plane,
        sides: [change.before.clone(), change.after.clone()],
        lines: lines.into_iter().filter(|(_, text)| !text.is_empty()).collect(),
    }
}

/// The classes as URLs. Those that differ only in the scheme, or in the depth under a wildcard, are named once.
fn requests<'a>(classes: impl Iterator<Item = &'a Class>) -> String {
    let all = Vec::from_iter(classes.map(|class| (class.scheme, class.port, &*class.host, class.words())));
    let listed =
        HashSet::<_>::from_iter(all.iter().map(|(scheme, port, host, words)| (*scheme, *port, *host, &**words)));
    let urls = all.iter().filter_map(|(scheme, port, host, words)| {
        let has = |scheme, port, host| listed.contains(&(scheme, port, host, &**words));
        let (scheme, port) = match (*scheme, *port) {
            _ if host.strip_prefix("*.").is_some_and(|wider| wider.starts_with('*') && has(scheme, *port, wider)) => {
                return None;
            }
            ("any", _) => return Some("every request".into()),
            ("https", 443) if has("http", 80, host) => return None,
            ("http", 80) if has("https", 443, host) => ("http(s)", String::new()),
            (scheme @ "http", 80) | (scheme @ "https", 443) => (scheme, String::new()),
            (scheme, port) => (scheme, format!(":{port}")),
        };
        Some(format!("{scheme}://{host}{port}{words}"))
    });
    first_few(urls, 3)
}

fn first_few(mut texts: impl Iterator<Item = String>, count: usize) -> String {
    let shown = Vec::from_iter(texts.by_ref().take(count)).join("; ");
    match texts.count() {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

fn plain(text: &str) -> String {
    let mut characters = text.chars();
    let shown = printable(&String::from_iter(characters.by_ref().take(MAX_TEXT_CHARACTERS)));
    shown + characters.next().map_or("", |_| "…")
}

/// A code span that nothing in `text` can end, so that it makes no link, image or mention.
fn code(text: &str) -> String {
    let text = plain(text);
    let fence = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let space = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}
