//! Makes the SecretProviderClass for one certificate that an object asks for.

use jiff::SignedDuration;
use serde_json::json;
use troupe_actors::{Event, Key, Kind, Needs, Ownership, Plan, View};

use super::mirror::MirroredEvent;
use super::placeholder::Mount;
use super::provider_class::ProviderClass;
use super::source::{allowed_source, is_allowed};
use crate::api::Reason;
use crate::api::core::Secret;
use crate::app_routing::live::Account;
use crate::app_routing::manifest::Manifest;
use crate::app_routing::{kinds, report};
use crate::config::{AppRoutingSettings, Section};
use crate::util::json::merged;
use crate::util::tls;

/// How long before a certificate expires the warning starts. For a short-lived certificate it is a tenth of the
/// lifetime.
const EXPIRY_WARNING: SignedDuration = SignedDuration::from_hours(14 * 24);

const FAILED: Reason = Reason::FailedUpdateOrCreateSPC;

/// One certificate that an object asks for.
pub struct Request<'a> {
    /// The owner's kind and key.
    pub owner: (Kind, &'a Key),
    pub class: Key,
    pub uri: &'a str,
    /// The ServiceAccount whose identity fetches the certificate, or `None` for the shared managed identity. An error
    /// says why neither may be used.
    pub account: Result<Option<&'a str>, String>,
}

pub fn needs(needs: &mut Needs<'_>) {
    needs
        .read::<AppRoutingSettings>()
        .watch::<Account>()
        .watch::<Secret>()
        .watch::<ProviderClass>()
        .own(kinds::PROVIDER_CLASS)
        .publish::<Mount>();
    MirroredEvent::needs(needs);
}

impl Request<'_> {
    /// Applies the SecretProviderClass, and returns whether its Secret will be created. If the request is invalid, the
    /// last good class is kept, unless its vault is no longer allowed.
    pub fn plan(&self, plan: &mut Plan, view: &View<'_>) -> bool {
        let outcome = self.manifest(view).map_err(|why| (Reason::InvalidInput, why));
        match outcome.and_then(|class| class.obstacle(view).map_or(Ok(class), |why| Err((FAILED, why)))) {
            Ok(class) => {
                let mount = Mount { account: self.account.clone().ok().flatten().map(Box::from) };
                plan.apply(class.json).publish(self.mount(), mount);
                self.expiry(view).into_iter().for_each(|warning| _ = plan.event(warning));
                true
            }
            Err((reason, why)) => {
                plan.event(Event::warning(
                    reason.as_str(),
                    format!("{why}, so the Secret {} is not kept current", self.class.name()),
                ));
                let is_held = view.ownership(kinds::PROVIDER_CLASS, &self.class) == Ownership::Controlled;
                let live = is_held.then(|| view.get::<ProviderClass>(&self.class)).flatten();
                if let Some(live) =
                    live.filter(|live| is_allowed(&live.spec.parameters.vault, AppRoutingSettings::of(view)))
                {
                    plan.retain(kinds::PROVIDER_CLASS, self.class.clone());
                    // The class's ServiceAccount is no longer known, so only one that uses the shared identity is still
                    // mounted.
                    if live.spec.parameters.client_id.is_none() {
                        plan.publish(self.mount(), Mount { account: None });
                    }
                }
                false
            }
        }
    }

    /// A warning that the certificate expires soon. Key Vault renews much earlier, so the URI pins a version or the
    /// renewal is failing.
    fn expiry(&self, view: &View<'_>) -> Option<Event> {
        let chain = tls::certificates(view.get::<Secret>(&self.class)?.text("tls.crt")?.as_bytes()).ok()?;
        let [not_before, not_after] = tls::validity(&tls::parse(chain.first()?)?);
        let notice = (not_after.duration_since(not_before) / 10).min(EXPIRY_WARNING);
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
                json!({"userAssignedIdentityID": report::require_setting(settings.msi.as_deref(), "msi")?, "useVMManagedIdentity": "true"})
            }
        };
        let tenant = report::require_setting(settings.tenant_id.as_deref(), "tenantId")?;
        let parameters = json!({"keyvaultName": source.vault, "tenantId": tenant, "cloudName": settings.cloud, "objects": source.objects()});
        let data = ["tls.key", "tls.crt"].map(|key| json!({"objectName": source.name, "key": key}));
        let secret = json!({"secretName": self.class.name(), "type": "kubernetes.io/tls", "data": data});
        let spec = json!({"provider": "azure", "secretObjects": [secret], "parameters": merged(parameters, identity)});
        // aks-app-routing-operator applies this empty status. The kind has no status subresource, so leaving it out
        // would raise the generation and replace the placeholder pod.
        Ok(Manifest::new(kinds::PROVIDER_CLASS, self.class.clone(), &json!({}), json!({"spec": spec, "status": {}})))
    }
}

/// Emits Events on the reconciled object for a write that keeps failing, and for its placeholder pods' warnings.
pub fn report_events(plan: &mut Plan, view: &View<'_>, kind: Kind, key: &Key) {
    let is_about_class = view.write_failure().is_some_and(|failure| failure.kind() == kinds::PROVIDER_CLASS);
    report::failure(plan, view, if is_about_class { FAILED } else { Reason::FailedUpdateUpstreamCertRef });
    MirroredEvent::emit(plan, view, kind, key);
}
