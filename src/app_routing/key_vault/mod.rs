//! Certificates from Key Vault. The CSI driver copies one into a Secret, as a SecretProviderClass tells it, for as long as
//! some pod mounts that class.

mod gateway;
mod mirror;
mod owners;
mod placeholder;
mod source;

use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::json;
use troupe_actors::{Cache, Event, Key, Kind, Needs, Operator, Ownership, Plan, Resource, View};

use super::live::{Account, OURS, Owners};
use super::manifest::{Manifest, merged};
use super::{kinds, report};
use crate::api::core::Secret;
use crate::config::{AppRoutingSettings, Section};
use crate::tls;
pub use mirror::Mishap;
use placeholder::Mount;
pub use source::Source;

/// Annotations of an Ingress, and options of a listener.
pub const URI: &str = "kubernetes.azure.com/tls-cert-keyvault-uri";
const ACCOUNT: &str = "kubernetes.azure.com/tls-cert-service-account";

/// Of a short-lived certificate, the last tenth of its life counts instead.
const EXPIRY_NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);

const FAILED: &str = "FailedUpdateOrCreateSPC";

pub fn install(operator: Operator) -> Operator {
    let operator = operator.reconciler(owners::Ingresses).reconciler(owners::Controllers).reconciler(gateway::Gateways);
    mirror::install(operator.reconciler(placeholder::Placeholders))
}

/// That of a class, and of its Secret.
fn name(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(253));
    text.trim_end_matches(['-', '.']).into()
}

pub fn name_for_ingress(ingress: &Key) -> String {
    name(format!("keyvault-{}", ingress.name()))
}

pub fn name_for_nginx(controller: &str) -> String {
    name(format!("keyvault-nginx-{controller}"))
}

#[derive(PartialEq, Deserialize)]
pub struct ProviderClass {
    metadata: Owners,
    #[serde(default)]
    spec: ProviderSpec,
}

#[derive(Default, PartialEq, Deserialize)]
struct ProviderSpec {
    #[serde(default)]
    parameters: Parameters,
}

#[derive(Default, PartialEq, Deserialize)]
struct Parameters {
    #[serde(rename = "keyvaultName", default)]
    vault: Box<str>,
    #[serde(rename = "clientID")]
    client_id: Option<Box<str>>,
}

impl Resource for ProviderClass {
    const KIND: Kind = kinds::PROVIDER_CLASS;
    const CACHE: Cache = OURS;
}

/// One certificate that an object asks for.
struct Request<'a> {
    /// The owner's kind and key.
    owner: (Kind, &'a Key),
    class: Key,
    uri: &'a str,
    /// Whose identity fetches it, in place of the shared one. An error says why there is none that may.
    account: Result<Option<&'a str>, String>,
}

fn needs(needs: &mut Needs<'_>) {
    needs
        .read::<AppRoutingSettings>()
        .watch::<Account>()
        .watch::<Secret>()
        .watch::<ProviderClass>()
        .own(kinds::PROVIDER_CLASS)
        .publish::<Mount>();
    Mishap::needs(needs);
}

fn is_allowed(vault: &str, settings: &AppRoutingSettings) -> bool {
    settings.allowed_vaults.is_empty()
        || settings.allowed_vaults.iter().any(|allowed| allowed.eq_ignore_ascii_case(vault))
}

pub fn allowed_source<'a>(uri: &'a str, settings: &AppRoutingSettings) -> Result<Source<'a>, String> {
    let source = Source::parse(uri)?;
    match is_allowed(source.vault, settings) {
        true => Ok(source),
        false => Err(format!("The vault {} is not among the operator's allowedVaults", source.vault)),
    }
}

impl Request<'_> {
    /// Says whether the Secret will follow. If not, the last good class stays, unless its vault is no longer allowed.
    fn plan(&self, plan: &mut Plan, view: &View<'_>) -> bool {
        let outcome = self.manifest(view).map_err(|why| ("InvalidInput", why));
        match outcome.and_then(|class| class.obstacle(view).map_or(Ok(class), |why| Err((FAILED, why)))) {
            Ok(class) => {
                let mount = Mount { account: self.account.clone().ok().flatten().map(Box::from) };
                plan.apply(class.json).publish(self.mount(), mount);
                self.expiry(view).into_iter().for_each(|warning| _ = plan.event(warning));
                true
            }
            Err((reason, why)) => {
                plan.event(Event::warning(
                    reason,
                    format!("{why}, so the Secret {} is not kept current", self.class.name()),
                ));
                let is_held = view.ownership(kinds::PROVIDER_CLASS, &self.class) == Ownership::Controlled;
                let live = is_held.then(|| view.get::<ProviderClass>(&self.class)).flatten();
                if let Some(live) =
                    live.filter(|live| is_allowed(&live.spec.parameters.vault, AppRoutingSettings::of(view)))
                {
                    plan.retain(kinds::PROVIDER_CLASS, self.class.clone());
                    // Which service account it had is no longer known.
                    if live.spec.parameters.client_id.is_none() {
                        plan.publish(self.mount(), Mount { account: None });
                    }
                }
                false
            }
        }
    }

    /// The vault renews a certificate well before this, unless the URI names one version or the renewal is failing.
    fn expiry(&self, view: &View<'_>) -> Option<Event> {
        let chain = tls::certificates(view.get::<Secret>(&self.class)?.text("tls.crt")?.as_bytes()).ok()?;
        let [not_before, not_after] = tls::validity(&tls::parse(chain.first()?)?);
        let notice = (not_after.duration_since(not_before) / 10).min(EXPIRY_NOTICE);
        view.has_passed(not_after.checked_sub(notice).ok()?).then(|| {
            let message =
                format!("The certificate in the Secret {} is valid only until {not_after:.0}", self.class.name());
            Event::warning("CertificateExpiring", message + ". Renew it in Key Vault")
        })
    }

    fn mount(&self) -> Key {
        Mount::key(&self.class, self.owner.0.name(), self.owner.1.name())
    }

    fn manifest(&self, view: &View<'_>) -> Result<Manifest, String> {
        let settings = AppRoutingSettings::of(view);
        let source = allowed_source(self.uri, settings)?;
        let identity = match self.account.clone()? {
            Some(account) => json!({"clientID": Account::client_id(view, &self.class.sibling(account))?}),
            None => {
                json!({"userAssignedIdentityID": report::demand(settings.msi.as_deref(), "msi")?, "useVMManagedIdentity": "true"})
            }
        };
        let tenant = report::demand(settings.tenant_id.as_deref(), "tenantId")?;
        let parameters = json!({"keyvaultName": source.vault, "tenantId": tenant, "cloudName": settings.cloud, "objects": source.objects()});
        let data = ["tls.key", "tls.crt"].map(|key| json!({"objectName": source.name, "key": key}));
        let secret = json!({"secretName": self.class.name(), "type": "kubernetes.io/tls", "data": data});
        let spec = json!({"provider": "azure", "secretObjects": [secret], "parameters": merged(parameters, identity)});
        // The Go operator applies this status. The kind has no such subresource, so a difference there would raise the
        // generation, and roll the placeholder.
        Ok(Manifest::new(kinds::PROVIDER_CLASS, self.class.clone(), &json!({}), json!({"spec": spec, "status": {}})))
    }
}

/// Tells the reconciled object of its own failing write, and of what has befallen its placeholders.
fn conclude(plan: &mut Plan, view: &View<'_>, kind: Kind, key: &Key) {
    let is_about_class =
        view.write_failure().is_some_and(|failure| failure.to_string().contains(kinds::PROVIDER_CLASS.name()));
    report::failure(plan, view, if is_about_class { FAILED } else { "FailedUpdateUpstreamCertRef" });
    Mishap::repeat(plan, view, kind, key);
}
