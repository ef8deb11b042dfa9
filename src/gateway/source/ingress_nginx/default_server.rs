//! What a class serves for the hosts that nobody claims: a certificate, the default backend and `/healthz`.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use troupe_actors::{Key, Meta, Plan, Resource, View};

use super::class::{NginxClass, SEMANTICS};
use super::location::priority;
use crate::api::Problem;
use crate::api::core::Secret;
use crate::api::ingress::IngressClass;
use crate::config::IngressNginx;
use crate::gateway::ir::{
    Action, Backend, Filters, FixedAnswer, Frontend, FrontendScope, Headers, InlineSettings, Match, Origin, Path,
    Processing, Route, Rule, RuleHosts, ServerCertificate, Transport,
};
use crate::gateway::resolve::certificate;
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::util::{NAME, tls};

/// No client trusts the certificate, so renewing it would gain nothing.
const LIFETIME: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Opens port 443 for every name. `self_signed` is the Secret to make if the proxy has no default certificate.
pub fn frontend(
    view: &View<'_>,
    plan: &mut Plan,
    flags: &IngressNginx,
    data_plane: &DataPlaneRef,
    self_signed: &Key,
    problems: &mut Vec<Problem>,
) -> Frontend {
    let named = flags.default_ssl_certificate.as_ref().and_then(|name| {
        let read = certificate::from_secret(view, &name.key()).map_err(|problem| problems.push(problem));
        Some((name.key(), read.ok()?, Timestamp::UNIX_EPOCH))
    });
    let chosen = named.or_else(|| {
        (data_plane.managed.is_none() && data_plane.capabilities().processing).then_some(())?;
        if view.get::<Secret>(self_signed).is_none() {
            let now = view.now();
            plan.create_if_absent::<Secret>(self_signed.clone(), move || {
                let issued = tls::issue("default.invalid", now, LIFETIME)
                    .map_err(|error| format!("cannot make its keys: {error}"))?;
                let data = json!({"tls.crt": issued.certificate, "tls.key": issued.key});
                Ok(json!({"metadata": {"labels": {"app.kubernetes.io/part-of": NAME}}, "stringData": data}))
            });
        }
        // The oldest default certificate counts, and any other is better than this one.
        Some((self_signed.clone(), certificate::from_secret(view, self_signed).ok()?, Timestamp::MAX))
    });

    let created = chosen.as_ref().map_or(Timestamp::MAX, |(.., created)| *created);
    let origin = Origin::new(IngressClass::KIND, &Key::global(&flags.class_name), created);
    // It claims in the Gateway's namespace, which may have a default certificate already.
    let id = flags.gateway.key().sibling(&format!("{}/{}", &*flags.class_name, IngressClass::KIND));
    let certificates = chosen.map(|(secret, certificate, _)| ServerCertificate {
        is_default: true,
        covered_names: Vec::new(),
        ..ServerCertificate::new(view, &id, "default".into(), secret, Vec::new(), certificate)
    });
    Frontend {
        certificates: Vec::from_iter(certificates),
        ..Frontend::new(&data_plane.key, origin, FrontendScope::Hostnames)
    }
}

pub fn route(class: &NginxClass, data_plane: &DataPlaneRef) -> Route {
    let (can_process, mut rules) = (data_plane.capabilities().processing, Vec::new());
    let outcomes = [
        (Path::Starts("/healthz".into()), priority::HEALTH, None, 200),
        (Path::Fallback, priority::DEFAULT_SERVER, class.default_backend.as_ref(), 404),
    ];
    for (path, priority, backend, status) in
        outcomes.into_iter().filter(|(.., backend, _)| can_process || backend.is_some())
    {
        for binding in RuleHosts::web("", &[]).bindings {
            let hsts = class.config.hsts().filter(|_| binding.transport == Transport::Https);
            let hsts = hsts.map(|value| Headers {
                set: vec![("strict-transport-security".into(), value.into())],
                ..Headers::default()
            });
            let answer = backend.is_none().then(|| FixedAnswer::of(status));
            let processing = can_process.then(|| Processing { answer, ..Processing::default() }.into());
            let backends = backend.iter().map(|&target| Backend::new(1, Some(target.clone()), Default::default()));
            let rule = Rule {
                filters: Filters { response_headers: hsts, processing, ..Filters::default() }.boxed(),
                hosts: Some(RuleHosts { name: rules.len().to_string().into(), bindings: [binding].into() }.into()),
                priority: Some(priority),
                ..Rule::new([Match::of(path.clone())].into(), Action::Forward(backends.collect()))
            };
            rules.push(rule);
        }
    }
    let granted = class.default_backend.iter().map(|target| target.service.clone()).collect();
    let origin = (IngressClass::KIND, &Key::global(&class.flags.class_name));
    let route = Route::new(data_plane.key.clone(), origin, &Meta::default(), SEMANTICS, rules.into());
    Route { inline: Some(InlineSettings { granted, is_default: true, ..InlineSettings::default() }.into()), ..route }
}
