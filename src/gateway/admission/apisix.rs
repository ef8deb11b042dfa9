//! Validates APISIX's kinds. Each object is translated, and its proxy is asked in a dry run whether it would accept the
//! result.

use std::marker::PhantomData;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use troupe_actors::{Key, Meta, Needs, Resource, View};

use super::certificates;
use super::review::{Review, name_conflicting, warn};
use crate::api::Reason;
use crate::api::apisix::consumer;
use crate::config::{GatewaySettings, Section};
use crate::gateway::deliver::{ResolvedRoute, read_endpoints};
use crate::gateway::engine::Engine;
use crate::gateway::ir::{Config, Consumer, Origin, ProxyExtensions, PublishedConsumer, Route};
use crate::gateway::resolve::backend;
use crate::gateway::resolve::data_plane::DataPlaneTarget;
use crate::gateway::resolve::route_policy::ResolvedPolicy;
use crate::gateway::source::apisix::{self, ApisixKind, IrValue, Translated, TranslationContext};
use crate::module::admission::Response;

const DRY_RUN_TIMEOUT: Duration = Duration::from_millis(2500);

pub struct ApisixValidator<N>(PhantomData<N>);

impl<N: ApisixKind> Review for ApisixValidator<N> {
    type Object = N;

    fn needs(needs: &mut Needs<'_>) {
        apisix::needs::<N>(needs.watch::<N>());
        needs.read::<PublishedConsumer>().index(&PublishedConsumer::BY_DATA_PLANE);
        certificates::needs(needs);
        ResolvedPolicy::needs(needs);
        backend::needs_endpoints(needs.read::<DataPlaneTarget>());
    }

    fn review(object: &N, key: &Key, view: &View<'_>) -> Option<Response> {
        let data_plane = match object.data_plane(key, view)? {
            Ok(data_plane) => data_plane,
            Err(problem) => return Some(warn([problem])),
        };
        let mut meta = Meta::default();
        meta.created = view.get::<N>(key).map_or(view.now(), |stored| stored.meta.created);
        let Translated { value, problems, warnings } =
            object.translate(&TranslationContext { key, meta: &meta, data_plane: &data_plane, view });
        let (invalid, unresolved): (Vec<_>, Vec<_>) = problems
            .into_iter()
            .partition(|problem| [Reason::InvalidSpec, Reason::InvalidPlugin].contains(&problem.reason));
        let mut response = warn(unresolved.into_iter().chain(warnings));
        let controller = GatewaySettings::of(view).controller_name.shared().clone();
        let (mut config, mut denials) = (Config::empty(data_plane.key.clone(), controller), Vec::new());
        match value {
            Some(IrValue::Route(route)) => {
                denials.extend(route.validation_error.clone());
                add_route(&mut config, route, data_plane.engine, view);
            }
            Some(IrValue::Frontend(frontend)) => {
                denials = certificates::conflicts(view, &data_plane.key, (N::KIND, key), &frontend.certificates);
                config.set_frontends(vec![frontend]);
            }
            Some(IrValue::Consumer(consumer)) => {
                denials.extend(api_key_conflict(view, &consumer));
                config.extensions = ProxyExtensions { consumers: vec![consumer.into()], ..Default::default() }.into();
            }
            Some(IrValue::GlobalRule(_)) | None => {}
        }
        response.denials = denials.into_iter().chain(invalid.into_iter().map(|problem| problem.message)).collect();
        Some(Response { remote_check: dry_run(config, view), ..response })
    }
}

fn add_route(config: &mut Config, route: Route, engine: &dyn Engine, view: &View<'_>) {
    let (id, rules) = (route.id(), route.rules.clone());
    let resolved = ResolvedRoute::read(view, &id, &route.into(), rules, engine, &config.data_plane.settings);
    config.endpoints.extend(resolved.targets().map(|target| (target.clone(), read_endpoints(view, target))));
    config.routes.set(&id, Some(resolved.effective));
}

/// Returns a denial if another consumer on the same data plane has one of a Consumer's API keys. An ApisixConsumer is
/// never denied for this.
fn api_key_conflict(view: &View<'_>, new: &Consumer) -> Option<String> {
    fn keys(consumer: &Consumer) -> impl Iterator<Item = &str> {
        let named = consumer.credentials.iter().filter(|credential| credential.plugin == "key-auth");
        named
            .map(|credential| &credential.settings)
            .chain(consumer.plugins.get("key-auth"))
            .filter_map(|settings| settings["key"].as_str())
    }
    let all = view.find(&PublishedConsumer::BY_DATA_PLANE, &new.data_plane).map(|(_, published)| &published.0);
    let mut others = all.filter(|other| new.origin.kind == consumer::Consumer::KIND && other.id != new.id);
    let conflicting = others.find(|other| keys(other).any(|taken| keys(new).any(|key| key == taken)))?;
    let Origin { kind, key, .. } = &conflicting.origin;
    Some(format!("{} has the same key for key-auth", name_conflicting(kind, key, &new.origin.key)))
}

/// Asks one of the data plane's proxies why it would reject `config`. If the proxy does not answer in time, the object
/// is admitted.
fn dry_run(config: Config, view: &View<'_>) -> Option<BoxFuture<'static, Vec<String>>> {
    let DataPlaneTarget { engine, instances, .. } = view.derived(&config.data_plane.key)?;
    let rejections = engine.dry_run(instances.values().next()?, config)?;
    let with_timeout = async {
        let answer = tokio::time::timeout(DRY_RUN_TIMEOUT, rejections).await;
        answer.ok().and_then(Result::ok).unwrap_or_default()
    };
    Some(with_timeout.boxed())
}
