//! Key Vault certificates for Ingresses, and for nginx's default certificate.

use serde_json::json;
use troupe_actors::{Event, Key, Needs, Plan, Reconciler, Resource, View};

use super::names::{ACCOUNT, URI, name_for_ingress, name_for_nginx};
use super::request::{self, Request, report_events};
use crate::api::ingress::Ingress;
use crate::app_routing::active::active_object;
use crate::app_routing::nginx::{Nginx, Served};
use crate::app_routing::{kinds, manifest};
use crate::config::AppRoutingSettings;

const MANAGES_TLS: &str = "kubernetes.azure.com/tls-cert-keyvault-managed";

fn is_on(settings: &AppRoutingSettings) -> bool {
    !settings.disable_keyvault && !settings.disable_ingress_nginx
}

pub struct Ingresses;

impl Reconciler for Ingresses {
    type Object = Ingress;
    const NAME: &str = "keyvault-ingress";

    fn needs(&self, needs: &mut Needs<'_>) {
        request::needs(needs.read::<Served>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((ingress, settings)) = active_object::<Ingress>(key, view, &mut plan, is_on) else { return plan };
        let annotation = |name| ingress.metadata.annotations.get(name).map(String::as_str);
        let Some(uri) = annotation(URI).filter(|_| Served::service_for(ingress, view).is_some()) else { return plan };
        let account = match annotation(ACCOUNT).filter(|name| !name.is_empty()) {
            Some(_) if !settings.enable_workload_identity => {
                Err("A service account needs the operator's setting appRouting.enableWorkloadIdentity".into())
            }
            account => Ok(account),
        };
        let secret = name_for_ingress(key);
        let will_have_secret =
            Request { owner: (Ingress::KIND, key), class: key.sibling(&secret), uri, account }.plan(&mut plan, view);
        if will_have_secret && annotation(MANAGES_TLS).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            let hosts: Vec<_> = ingress.spec.rules.iter().filter_map(|rule| rule.host()).collect();
            if !matches!(&ingress.spec.tls[..], [only] if *only.secret_name == *secret && only.hosts.iter().map(|host| &**host).eq(hosts.clone()))
            {
                plan.patch(ingress, json!({"spec": {"tls": [{"hosts": hosts, "secretName": secret}]}}));
            }
        } else if will_have_secret && ingress.spec.tls.iter().all(|tls| *tls.secret_name != *secret) {
            let message =
                format!("Key Vault's certificate is put in the Secret {secret}, which spec.tls does not name");
            plan.event(Event::warning("UnusedCertificate", message));
        }
        report_events(&mut plan, view, Ingress::KIND, key);
        plan
    }
}

pub struct Controllers;

impl Reconciler for Controllers {
    type Object = Nginx;
    const NAME: &str = "keyvault-nginx";

    fn needs(&self, needs: &mut Needs<'_>) {
        request::needs(needs.share(kinds::NAMESPACE));
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((nginx, settings)) = active_object::<Nginx>(key, view, &mut plan, is_on) else { return plan };
        if let Some(uri) = nginx.spec.vault_uri() {
            manifest::share_namespace(settings, &mut plan);
            let class = Key::new(&settings.namespace, &name_for_nginx(key.name()));
            Request { owner: (Nginx::KIND, key), class, uri, account: Ok(None) }.plan(&mut plan, view);
            report_events(&mut plan, view, Nginx::KIND, key);
        }
        plan
    }
}
