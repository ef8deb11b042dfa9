//! troupe's own CA: a certificate in a Secret, rotated in two steps so that the API server always trusts the one being
//! served.
//!
//! First the next certificate is stored beside the current one, and its CA is added to `ca.crt`. Once every `caBundle`
//! has that CA, and the API servers have had time to notice, the next certificate becomes the current one. The Secret
//! holds all the state.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};
use troupe_actors::{Derived, Event, Key, Needs, Object, Plan, Reconciler, View};

use super::CaBundle;
use super::problems::report;
use crate::api::document::{TlsSecret, read};
use crate::api::{Problem, Reason};
use crate::module::ModuleProblems;
use crate::module::ensure::{self, MANAGED_BY};
use crate::util::tls::{Issued, ServingCertificate, issue};

const LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);
const OVERLAP: SignedDuration = SignedDuration::from_secs(10);

/// Set by a user, to any value, to ask for a new certificate now.
const ROTATE: &str = "troupe.dev/rotate";
const SWITCH_AT: &str = "troupe.dev/switch-at";

/// Asks troupe's CA for a certificate. Published under the key of the Secret that is to hold it.
#[derive(PartialEq)]
pub struct IssueRequest {
    pub host: String,
    pub owner: Option<Json>,
}

impl Derived for IssueRequest {}

pub struct CertificateIssuer;

impl Reconciler for CertificateIssuer {
    type Object = TlsSecret;
    const NAME: &str = "webhook-certificate";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.keys_of::<IssueRequest>().read::<CaBundle>().publish::<ModuleProblems>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(request) = view.derived::<IssueRequest>(key) else { return plan };
        let problem = match read::<TlsSecret>(view, key) {
            Ok(Some(secret)) if secret.metadata.labels.get(MANAGED_BY).is_some_and(|by| by == crate::util::NAME) => {
                renew(&mut plan, view, secret, &request.host)
            }
            Ok(Some(secret)) => check_unmanaged(view, secret, &request.host),
            Ok(None) => {
                let metadata =
                    json!({"labels": ensure::labels("webhooks"), "ownerReferences": Vec::from_iter(&request.owner)});
                let manifest = issue_lazily(
                    view,
                    &request.host,
                    move |issued| json!({"metadata": metadata, "type": "kubernetes.io/tls", "data": as_current(&issued)}),
                );
                plan.create_if_absent::<TlsSecret>(key.clone(), manifest)
                    .as_repair("It was missing, and has been created");
                None
            }
            Err(problem) => Some(problem),
        };
        report(&mut plan, view, format_args!("{} {key}", Self::NAME), problem);
        plan
    }
}

/// The Secret's `tls` or `next` certificate, if `ca.crt` verifies it for `host` and it has not expired.
fn usable(view: &View<'_>, secret: &TlsSecret, which: &str, host: &str) -> Option<ServingCertificate> {
    let certificate =
        ServingCertificate::read(secret.pem(&format!("{which}.crt")), secret.pem(&format!("{which}.key"))).ok()?;
    (certificate.is_trusted_by(secret.pem("ca.crt"), host) && !view.has_passed(certificate.not_after))
        .then_some(certificate)
}

/// Checks a Secret that troupe did not create. Such a Secret is served, and never changed.
fn check_unmanaged(view: &View<'_>, secret: &Object<TlsSecret>, host: &str) -> Option<Problem> {
    let message = || {
        format!(
            "Secret {} holds no valid certificate for {host}. It is not troupe's: mend it, or delete it",
            secret.key
        )
    };
    usable(view, secret, "tls", host).is_none().then(|| Problem::new(Reason::InvalidCertificate, message()))
}

fn renew(plan: &mut Plan, view: &View<'_>, secret: &Object<TlsSecret>, host: &str) -> Option<Problem> {
    let annotations = |switch_at: Option<Timestamp>| json!({"annotations": {ROTATE: null, SWITCH_AT: switch_at}});
    let Some(current) = usable(view, secret, "tls", host) else {
        // With no usable certificate, reviews are failing already, so the new one is used at once.
        let patch = issue_lazily(view, host, move |issued| {
            let mut data = as_current(&issued);
            (data["next.crt"], data["next.key"]) = (Json::Null, Json::Null);
            json!({"metadata": annotations(None), "data": data})
        });
        plan.patch_with(secret, patch).as_repair(format!("It held no valid certificate for {host}, and has a new one"));
        return None;
    };

    let Some(next) = usable(view, secret, "next", host) else {
        let due = current.not_before + current.not_after.duration_since(current.not_before) * 2 / 3;
        if secret.metadata.annotation(ROTATE).is_some() || view.has_passed(due) {
            let roots = current.roots_in(secret.pem("ca.crt"), host);
            let patch = issue_lazily(view, host, move |Issued { ca, certificate, key }| {
                let data =
                    json!({"ca.crt": base64(roots + &ca), "next.crt": base64(certificate), "next.key": base64(key)});
                json!({"metadata": annotations(None), "data": data})
            });
            plan.patch_with(secret, patch);
        }
        return None;
    };

    // The switch waits only for bundles that it would break. One that trusts neither certificate is broken already.
    let lags = |bundle: &[u8]| current.is_trusted_by(bundle, host) && !next.is_trusted_by(bundle, host);
    let lagging = view.all::<CaBundle>().into_iter().find(|(_, ca_bundle)| lags(&ca_bundle.0));
    match (lagging, secret.metadata.annotation(SWITCH_AT).and_then(|time| time.parse().ok())) {
        (Some((holder, _)), None) => {
            let issued = next.not_before + SignedDuration::from_mins(60);
            let message = format!("The next certificate is waiting for the caBundle of {holder}");
            return view.has_passed(issued + OVERLAP * 6).then(|| Problem::new(Reason::RotationStalled, message));
        }
        (Some(_), Some(_)) => _ = plan.patch(secret, json!({"metadata": annotations(None)})),
        (None, None) => _ = plan.patch(secret, json!({"metadata": annotations(Some(view.now() + OVERLAP))})),
        (None, Some(time)) if view.has_passed(time) => {
            let [certificate, key] = ["next.crt", "next.key"].map(|name| base64(secret.pem(name)));
            let data = json!({"tls.crt": certificate, "tls.key": key, "next.crt": null, "next.key": null});
            plan.patch(secret, json!({"metadata": annotations(None), "data": data}));
            plan.event(Event::normal("Rotated", format!("The certificate is now valid until {}", next.not_after)));
        }
        (None, Some(_)) => {}
    }
    None
}

fn issue_lazily<F: FnOnce(Issued) -> Json + Send + 'static>(
    view: &View<'_>,
    host: &str,
    shape: F,
) -> impl FnOnce() -> Result<Json, String> + Send + use<F> {
    let (host, now) = (host.to_owned(), view.now());
    move || {
        issue(&host, now, LIFETIME)
            .map(shape)
            .map_err(|error| format!("cannot issue a certificate for {host}: {error}"))
    }
}

fn as_current(issued: &Issued) -> Json {
    json!({"ca.crt": base64(&issued.ca), "tls.crt": base64(&issued.certificate), "tls.key": base64(&issued.key)})
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}
