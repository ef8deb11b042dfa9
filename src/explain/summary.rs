//! Tells an object's owner what is wrong with it, and what to change.

use std::collections::HashSet;

use troupe_actors::{ExplainSection, Report};

use crate::api::Reason;

/// The label of the lines that say what is wrong.
pub const PROBLEM: &str = "Problem";
/// The line for an object that troupe serves, and that has no problem.
pub const HEALTHY: &str = "Nothing is wrong with it";

/// The conditions that report a problem by being true. `Progressing` reports none either way.
const BAD_IF_TRUE: [&str; 5] =
    ["PartiallyInvalid", "Conflicted", "OverlappingTLSConfig", "troupe.dev/NoTraffic", "troupe.dev/ImageBehind"];

/// Sums up the sections about one object.
pub fn of(sections: &[ExplainSection]) -> ExplainSection {
    let title = sections.first().and_then(|section| section.heading.split(", by ").next()).unwrap_or_default();
    let (mut summary, mut seen) = (ExplainSection::new(title), HashSet::new());
    let reports = sections.iter().flat_map(|section| &section.reports);
    for Report { reason, message, .. } in
        reports.clone().filter(|it| is_problem(it) && seen.insert(&it.message)).take(20)
    {
        summary.push(PROBLEM, [message.clone()]);
        summary.push("Change", advice(reason).map(String::from));
    }
    let labelled =
        |label| sections.iter().flat_map(|it| &it.lines).filter(move |it| it.0 == label).map(|it| it.1.clone());
    let is_reconciled = labelled("Note").next().is_none();
    let state = match reports.count() {
        0 if !sections.iter().any(|section| section.has_status) => {
            "troupe reports nothing on it. If it should, check that its class or its parent is one of troupe's"
        }
        _ => HEALTHY,
    };
    summary.push("State", (is_reconciled && summary.lines.is_empty()).then(|| state.into()));
    summary.push("Note", labelled("Note"));
    summary.push("Used by", labelled("Read by").filter(|_| !is_reconciled));
    summary
}

fn is_problem(report: &Report) -> bool {
    report.condition.as_ref().is_none_or(|[kind, status]| {
        kind != "Progressing" && status == if BAD_IF_TRUE.contains(&&**kind) { "True" } else { "False" }
    })
}

/// `None` where the message itself says all that can be said.
fn advice(reason: &str) -> Option<&'static str> {
    if reason == "Paused" {
        return Some("End the pause, or your edits have no effect");
    }
    Some(match Reason::parse(reason)? {
        Reason::BackendNotFound => "Create the Service with that port, or correct the name and port in the backend",
        Reason::SecretNotFound | Reason::InvalidCertificateRef | Reason::InvalidCertificate => {
            "Create or mend the Secret. If cert-manager issues it, look at its Certificate"
        }
        Reason::InvalidCredentials => "Correct the contents of the Secret",
        Reason::CertificateExpired | Reason::CertificateNotYetValid => "Put a current certificate in the Secret",
        Reason::CertificateForOtherNames => "Issue the certificate for that hostname too, or name another Secret",
        Reason::RefNotPermitted => {
            "Ask whoever owns the other namespace for a ReferenceGrant, or your administrator for the setting"
        }
        Reason::NotAllowedByListeners => {
            "Ask the Gateway's owner to admit your namespace and kind in the listener's allowedRoutes"
        }
        Reason::NotAllowed => "Ask the Gateway's owner to admit your namespace in allowedListeners",
        Reason::NoMatchingListenerHostname => {
            "Use a hostname that falls under a listener's, or ask for a listener for yours"
        }
        Reason::NoMatchingParent => "Correct the sectionName or the port in parentRefs",
        Reason::ParentNotFound => "Correct the name in parentRefs, and add its namespace",
        Reason::ParentNotAccepted | Reason::ListenerNotServed | Reason::ListenersNotValid => {
            "Mend the listener. `troupe explain` on the Gateway says how"
        }
        Reason::HostnameConflict => {
            "Use another hostname, or ask your administrator to share it in gateway.sharedHostnames"
        }
        Reason::Shadowed => "Make the rule's match narrower than the other's, or remove one of them",
        Reason::Conflict | Reason::Conflicted | Reason::ProtocolConflict | Reason::Clash => {
            "Change or remove one of the two"
        }
        Reason::PolicyNotApplied => "Create or mend the RoutePolicy. `troupe explain` on it says how",
        Reason::TargetNotFound => "Correct targetRefs, or create the target",
        Reason::UnsupportedValue | Reason::UnsupportedField | Reason::UnsupportedProtocol => {
            "Remove what is not supported, or use an engine that has it"
        }
        Reason::UnsupportedAnnotation => "Remove the annotation. A RoutePolicy can do what most of them did",
        Reason::LiteralWildcard => "Remove the `*`, and use the path type Prefix",
        Reason::Invalid
        | Reason::InvalidSpec
        | Reason::InvalidInput
        | Reason::InvalidAnnotation
        | Reason::InvalidKind
        | Reason::InvalidPlugin
        | Reason::InvalidRouteKinds
        | Reason::Rejected => "Correct the field, and apply the object again",
        Reason::InvalidParameters => "Create the data plane that parametersRef names, or correct the reference",
        Reason::PortUnavailable => "Use another port, or ask your administrator to open this one on the proxy",
        Reason::Pending | Reason::AddressNotAssigned => "Wait. If it lasts, look at the proxy's pods and its Service",
        Reason::NoInstances | Reason::NoProxy | Reason::OutOfSync | Reason::SyncFailed => {
            "Nothing in this object. Ask your administrator to look at the proxy"
        }
        Reason::WriteFailed | Reason::Forbidden | Reason::WaitingForLease => {
            "Nothing in this object. Ask your administrator to look at troupe"
        }
        _ => return None,
    })
}
