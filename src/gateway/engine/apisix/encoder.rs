//! Collects the items of one unit.

use std::sync::Arc;

use serde_json::{Value, json};
use troupe_actors::Key;

use super::ids::UnitIds;
use super::item::{Id, Item, List};
use super::naming;
use super::upstream::UpstreamTemplate;
use crate::gateway::engine::resources::Batch;
use crate::gateway::ir::{Config, Origin};

pub struct Encoder<'a, 'b> {
    pub config: &'a Config,
    pub ids: &'a mut UnitIds<'b>,
    pub items: &'a mut Batch<Id, Item>,
    /// The data plane's key, as its label holds it.
    pub data_plane: String,
    /// What is left out because APISIX would accept it and then fail, as the owner's id and the reason.
    pub skipped: Vec<(Key, String)>,
}

impl Encoder<'_, '_> {
    /// Adds an item. If APISIX rejects it, the rejection is published under `owner`.
    pub fn add(&mut self, list: List, id: &Arc<str>, object: Value, owner: Option<&Key>) {
        let id = (list, id.clone());
        let item = Item::at(&id, object, owner.cloned());
        self.items.add(id, item);
    }

    pub fn labels(&self, origin: &Origin) -> Value {
        naming::labels(&self.data_plane, &self.config.data_plane.controller, origin)
    }

    /// Adds an upstream, which is rebuilt when its endpoints change. For a rule's second or later backend, `further_of`
    /// is the rule's service.
    pub fn add_upstream(
        &mut self,
        id: &Arc<str>,
        name: &str,
        mut template: UpstreamTemplate,
        owner: Option<&Key>,
        further_of: Option<&str>,
    ) {
        template.object["name"] = naming::cut(name).into();
        template.object["labels"] = naming::upstream_labels(&self.data_plane, further_of);
        let (id, owner, backends) = ((List::Upstreams, id.clone()), owner.cloned(), template.backends());
        let fill = template.into_builder();
        self.items.add_shared(id.clone(), &backends, move |config| Item::at(&id, fill(config), owner.clone()));
    }

    /// A service with no nodes, for a route that answers by itself. apisix-ingress-controller sees no route without one.
    pub fn add_idle_service(&mut self, id: &Arc<str>, name: &str, upstream: UpstreamTemplate, labels: &Value) {
        self.add_upstream(id, name, upstream, None, None);
        let id = (List::Services, id.clone());
        let item = Item::at(&id, json!({"name": naming::cut(name), "upstream_id": id.1, "labels": labels}), None);
        self.items.add_shared(id, &[], move |_| item.clone());
    }
}
