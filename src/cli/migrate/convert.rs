//! `--to-gateway-api`: prints the new objects, and checks them by comparing what a proxy does before and after.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use troupe_actors::{Resource, Simulation};

use crate::api::gateway::Gateway;
use crate::api::ingress::Ingress;
use crate::api::{Severity, is_dns_name};
use crate::cli::ingress_nginx::Setup;
use crate::cli::manifests::Admission;
use crate::cli::object::key_of;
use crate::cli::output::print;
use crate::gateway::{self, Assessment, Conversion, Difference, Preview};
use crate::util::impact::ImpactKind;
use crate::util::printable;

/// The details that change on every converted host, and so are said once.
const ALWAYS_CHANGED: [&str; 3] = ["nginx proxy settings", "retry", "final slash dropped"];
const ALWAYS: [&str; 4] = [
    "A backend gets X-Real-IP and X-Forwarded-For, -Proto and -Host, but not X-Forwarded-Port or X-Scheme.",
    "A request may be idle for an hour, whatever proxy-read-timeout was, and only a failed connection is tried again.",
    "Headers have Envoy's limit of 60 KiB, whatever proxy-buffer-size was.",
    "A redirect keeps the query and a final slash, and a path is matched and passed on with %2F as it is.",
];

/// Returns whether something needs a person.
pub fn run(setup: &Setup) -> Result<bool> {
    let mut simulation = setup.settled()?;
    let unfinished = Assessment::of(&mut simulation, &setup.installation).unfinished();
    let mut preview = Preview::begin(&mut simulation, &setup.installation);
    preview.ignored = &ALWAYS_CHANGED;
    let conversion = Conversion::of(&mut simulation, &setup.gateways, setup.names(), &unfinished);
    apply(&conversion, setup, &mut simulation)?;
    let differences = preview.compare(&mut simulation).differences;

    let documents = conversion.objects.iter().map(|object| Ok(format!("---\n{}", serde_saphyr::to_string(object)?)));
    print(documents.collect::<Result<String>>()?.as_bytes())?;
    let lines = report(&conversion, &differences)
        .into_iter()
        .chain(steps(&conversion, setup))
        .chain(setup.assumed.note().map(|note| format!("note: {note}")));
    eprint!("{}", lines.map(|line| printable(&line) + "\n").collect::<String>());
    Ok(!conversion.kept.is_empty() || differences.iter().any(|it| it.kinds.contains(&ImpactKind::Exposure)))
}

/// Does in the simulation what the user is asked to do.
fn apply(conversion: &Conversion, setup: &Setup, simulation: &mut Simulation) -> Result<()> {
    let mut admission = Admission::new("default")?;
    for object in &conversion.objects {
        let (kind, key) = (simulation.identify(object, "").context("an object has no kind")?.0, key_of(object));
        let admitted = admission.admit_json(object.clone(), None).context("an object has no schema")?.0;
        let admitted = if kind == Gateway::KIND { setup.on_assumed_proxy(&admitted) } else { admitted };
        simulation.apply(kind, &key, admitted, None).map_err(anyhow::Error::msg)?;
    }
    let refused = Vec::from_iter(admission.findings.0.iter().filter(|finding| finding.severity == Severity::Refused));
    refused.iter().for_each(|finding| eprintln!("{finding}"));
    ensure!(
        refused.is_empty(),
        "the API server would refuse the converted objects; change the Ingresses of those names"
    );
    conversion.replaced.iter().for_each(|key| simulation.delete(Ingress::KIND, key));
    gateway::assume_documents(simulation);
    Ok(())
}

fn report(Conversion { replaced, kept, plain_hosts, .. }: &Conversion, differences: &[Difference]) -> Vec<String> {
    let mut lines = vec![format!("Converted {} of {} Ingresses.", replaced.len(), replaced.len() + kept.len())];
    lines.extend(kept.iter().map(|(key, why)| format!("Ingress {key} stays as it is, because {why}.")));
    if replaced.is_empty() {
        return lines;
    }

    let mut alike = BTreeMap::<_, BTreeSet<_>>::new();
    for Difference { class, kinds, sides: [before, after], is_certain, .. } in differences {
        let hostname = if class.host == "*" { String::new() } else { class.host.replace("*.*", "*") };
        let is_plain = class.scheme == "https" && plain_hosts.contains(&hostname);
        let mut words = Vec::from_iter(kinds.iter().map(|kind| kind.name()));
        words.extend(if *is_certain { kinds.is_empty().then_some("change") } else { Some("may differ") });
        let (title, path) = match is_plain {
            true => ("change: HTTPS with a certificate that no client trusts → no HTTPS".into(), "/*".into()),
            false => (format!("{}: {before} → {after}", words.join(", ")), class.words()),
        };
        let order = (is_plain || kinds.is_empty(), title);
        alike.entry(order).or_default().insert(format!("    {}://{}{path}", class.scheme, class.host));
    }
    lines.extend([String::new(), "These change for every converted host:".into()]);
    lines.extend(ALWAYS.map(|sentence| format!("    {sentence}")));
    let heading = if alike.is_empty() { "No other request changes." } else { "These requests change too:" };
    lines.extend([String::new(), heading.into()]);
    lines.extend(alike.into_iter().flat_map(|((_, title), classes)| [title].into_iter().chain(classes)));
    if lines.iter().any(|line| line.contains("~ (?i)")) {
        lines.push("nginx's regular expressions ignore case. A prefix minds case, and ends at a slash.".into());
    }
    lines
}

fn steps(Conversion { objects, replaced, .. }: &Conversion, setup: &Setup) -> Vec<String> {
    let mut lines = Vec::new();
    for key in objects.iter().filter(|object| object["kind"] == Gateway::KIND.name()).map(key_of) {
        let (namespace, name) = (key.namespace(), key.name());
        lines.push(match setup.get(Gateway::KIND, &key) {
            Some(_) => format!("Give the class `gateway: {{namespace: {namespace}, name: {name}}}` in troupe's values, so that Helm leaves the listeners alone."),
            None => format!("The input lacks Gateway {key}. If that exists, convert again with it, or it loses the listeners that it has."),
        });
    }
    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    replaced.iter().for_each(|key| by_namespace.entry(key.namespace()).or_default().push(key.name()));
    lines.extend(
        (!replaced.is_empty())
            .then(|| "Apply the objects, delete the Ingresses, and turn those off in their charts:".into()),
    );
    // Orphaning keeps the Certificates that cert-manager has made for them.
    let delete = |(namespace, names): (_, Vec<_>)| {
        format!("    kubectl delete ingress --cascade=orphan -n {namespace} {}", names.join(" "))
    };
    lines.extend(by_namespace.into_iter().map(delete));

    // Such a Certificate is renewed through its Ingress, until it is told otherwise.
    let ingresses = replaced.iter().filter_map(|key| Some((key.namespace(), setup.get(Ingress::KIND, key)?)));
    for (namespace, ingress) in
        ingresses.filter(|(_, it)| it["metadata"]["annotations"]["acme.cert-manager.io/http01-edit-in-place"] == "true")
    {
        let secrets =
            ingress["spec"]["tls"].as_array().into_iter().flatten().filter_map(|tls| tls["secretName"].as_str());
        let annotate = |name| {
            format!(
                "    kubectl annotate certificate -n {namespace} {name} acme.cert-manager.io/http01-override-ingress-name-"
            )
        };
        lines.extend(secrets.filter(|name| is_dns_name(name)).map(annotate));
    }
    (!lines.is_empty()).then(String::new).into_iter().chain(lines).collect()
}
