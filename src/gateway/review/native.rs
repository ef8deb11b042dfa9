//! Reviews of APISIX's own kinds: each is translated, and its proxy is asked whether it would take the result.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use troupe_actors::{Key, Meta, Needs, Resource, View};

use super::{Review, certificates, rival, warn};
use crate::api::apisix::consumer;
use crate::config::{GatewaySettings, Section};
use crate::gateway::data_plane::Target;
use crate::gateway::engine::{Admin, Apisix, EngineKind};
use crate::gateway::model::{Config, Consumer, Offered, Part};
use crate::gateway::native::{self, Native, Subject, Translated};
use crate::gateway::{backend, proxy};
use crate::module::admission::Response;

const TRIAL_LIMIT: Duration = Duration::from_millis(2500);

pub struct Natively<N>(PhantomData<N>);

impl<N: Native> Review for Natively<N> {
    type Object = N;

    fn needs(needs: &mut Needs<'_>) {
        native::needs::<N>(needs.watch::<N>());
        certificates::needs(needs);
        backend::needs_endpoints(needs.read::<Target>());
    }

    fn review(object: &N, key: &Key, view: &View<'_>) -> Option<Response> {
        let plane = match object.plane(key, view)? {
            Ok(plane) => plane,
            Err(problem) => return Some(warn([problem])),
        };
        let mut meta = Meta::default();
        meta.created = view.get::<N>(key).map_or(view.now(), |stored| stored.meta.created);
        let Translated { route, part, problems, warnings } =
            object.translate(&Subject { key, meta: &meta, plane: &plane, view });
        let (wrong, missing): (Vec<_>, Vec<_>) =
            problems.into_iter().partition(|problem| ["InvalidSpec", "InvalidPlugin"].contains(&problem.reason));
        let mut verdict = warn(missing.into_iter().chain(warnings));
        verdict.denials.extend(
            route
                .iter()
                .filter_map(|route| route.fault.clone())
                .chain(wrong.into_iter().map(|problem| problem.message)),
        );
        verdict.denials.extend(match &part {
            Some(Part::Frontage(own)) => certificates::conflicts(view, &plane.key, (N::KIND, key), &own.certificates),
            Some(Part::Consumer(own)) => taken_key(view, &plane.key, own).into_iter().collect(),
            _ => Vec::new(),
        });

        let mut config = Config::empty(plane.key);
        config.controller = GatewaySettings::of(view).controller_name.shared().clone();
        config.include(&part);
        if let Some(route) = route.map(Arc::new) {
            proxy::add_route(&mut config, &route.id(), &route, route.rules.clone(), view);
        }
        Some(Response { remote_check: trial(config, view), ..verdict })
    }
}

fn taken_key(view: &View<'_>, plane: &Key, own: &Consumer) -> Option<String> {
    fn keys(consumer: &Consumer) -> impl Iterator<Item = &str> {
        let named = consumer.credentials.iter().filter(|credential| credential.plugin == "key-auth");
        named
            .map(|credential| &credential.settings)
            .chain(consumer.plugins.get("key-auth"))
            .filter_map(|settings| settings["key"].as_str())
    }
    let mut all = view.find(&Offered::BY_PLANE, plane).filter(|_| own.kind == consumer::Consumer::KIND);
    all.find_map(|(_, offered)| match &offered.part {
        Part::Consumer(other) if other.id != own.id && keys(other).any(|theirs| keys(own).any(|key| key == theirs)) => {
            Some(format!("{} has the same key for key-auth", rival(other.kind, &other.key, &own.key)))
        }
        _ => None,
    })
}

/// A proxy that does not answer objects to nothing.
fn trial(config: Config, view: &View<'_>) -> Option<BoxFuture<'static, Vec<String>>> {
    let access = view
        .derived::<Target>(&config.owner)?
        .instances
        .values()
        .find(|access| access.engine == EngineKind::Apisix)?
        .clone();
    let objections = async move { Apisix::objections(&Admin::new(access).ok()?, &config).await.ok() };
    Some(async { tokio::time::timeout(TRIAL_LIMIT, objections).await.ok().flatten().unwrap_or_default() }.boxed())
}
