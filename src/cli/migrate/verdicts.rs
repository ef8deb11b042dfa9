//! An assessment, for people.

use std::collections::BTreeMap;

use crate::cli::ingress_nginx::Controller;
use crate::gateway::{Assessment, Verdict};
use crate::util::{counted, printable};

const WORDS: [(Verdict, &str); 3] =
    [(Verdict::NeedsAPerson, "needs a person"), (Verdict::Differs, "differs"), (Verdict::Same, "the same")];

pub fn text(controllers: &[Controller], Assessment { hosts, ingresses, .. }: &Assessment) -> String {
    let mut lines = Vec::new();
    for controller in controllers {
        let source = match (&controller.workload, &controller.class["gateway"]) {
            (Some(workload), _) => format!("is served by {workload}"),
            (None, serde_json::Value::Null) => {
                "has no controller here, so its flags are taken to be the defaults".into()
            }
            (None, _) => "is served by troupe".into(),
        };
        lines.push(format!("The class {} {source}.", controller.name()));
        lines.extend(controller.problems.iter().map(|problem| format!("    needs a person: {problem}")));
        lines.extend(controller.differences.iter().map(|difference| format!("    differs: {difference}")));
    }

    let count = |verdict| hosts.iter().filter(|host| host.verdict == verdict).count();
    let counts = WORDS.map(|(verdict, words)| format!("{words}: {}", count(verdict))).join(", ");
    let ingresses = format!("{ingresses} {}", if *ingresses == 1 { "Ingress" } else { "Ingresses" });
    lines.extend([String::new(), format!("{} in {ingresses} ({counts})", counted(hosts.len(), "host")), String::new()]);

    let words = BTreeMap::from(WORDS);
    for host in hosts {
        let class = if controllers.len() > 1 { format!(" ({})", host.class) } else { String::new() };
        lines.push(format!("{:<14}  {}{class}", words[&host.verdict], host.host));
        let findings = host.findings.iter().filter(|finding| finding.verdict != Verdict::Same);
        lines.extend(findings.map(|finding| format!("    Ingress {}: {}", finding.ingress, finding.message)));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}
