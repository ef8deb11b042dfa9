//! The result of `troupe compare`. Users' scripts read its JSON, so the field names are stable.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::answer::Difference;
use super::client::Request;
use crate::cli::args::ReportFormat;
use crate::util::{counted, printable};

/// How many of the requests that differ in one way are printed for people.
const MAX_SHOWN: usize = 3;

pub fn of(sent: usize, found: &BTreeMap<&Request, Vec<Difference>>, output: ReportFormat) -> Result<String> {
    if let ReportFormat::Json = output {
        let each = found
            .iter()
            .map(|(request, fields)| json!({"method": request.method, "url": request.url(), "fields": fields}));
        return Ok(
            serde_json::to_string_pretty(&json!({"requests": sent, "differences": Json::from_iter(each)}))? + "\n"
        );
    }
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (request, differences) in found {
        differences.iter().for_each(|difference| alike.entry((&request.host, difference)).or_default().push(*request));
    }
    let hosts = BTreeSet::from_iter(found.keys().map(|request| &request.host)).len();
    let mut lines = vec![match found.len() {
        0 => format!("Both proxies answer all {} alike.", counted(sent, "request")),
        count => format!("{count} of {} get another answer, on {}.", counted(sent, "request"), counted(hosts, "host")),
    }];
    for ((host, Difference { field, old, new }), requests) in alike {
        let [old, new] = [old, new].map(|value| value.as_deref().unwrap_or("none"));
        lines.extend([String::new(), format!("{host}: {field} {old} → {new}")]);
        lines
            .extend(requests.iter().take(MAX_SHOWN).map(|request| format!("    {} {}", request.method, request.url())));
        lines.extend((requests.len() > MAX_SHOWN).then(|| format!("    and {} more", requests.len() - MAX_SHOWN)));
    }
    Ok(lines.iter().map(|line| printable(line) + "\n").collect())
}
