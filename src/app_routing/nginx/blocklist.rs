//! Warns on an Ingress that nginx will ignore for a blocklisted word in an annotation. nginx itself only logs that.

use troupe_actors::{Event, Key, Needs, Plan, Reconciler, View};

use super::served::Served;
use crate::api::ingress::Ingress;

pub struct Blocklist;

impl Reconciler for Blocklist {
    type Object = Ingress;
    const NAME: &str = "nginx-blocklist";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Served>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(ingress) = view.get::<Ingress>(key) else { return plan };
        for (name, value) in
            ingress.metadata.annotations.iter().filter(|(name, _)| name.starts_with("nginx.ingress.kubernetes.io/"))
        {
            let mut words =
                Served::of(ingress, view).into_iter().flat_map(|served| served.blocklist.split(',')).map(str::trim);
            if let Some(word) = words.find(|word| !word.is_empty() && value.contains(word)) {
                plan.event(Event::warning(
                    "BlocklistedWord",
                    format!("nginx will ignore this Ingress, as {name} holds {word:?}"),
                ));
            }
        }
        plan
    }
}
