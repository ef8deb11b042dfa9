//! Confines a guarded kind to one namespace.
//!
//! It takes a policy, as a webhook would not do: OLM limits webhooks to the very namespaces that are allowed.

use std::rc::Rc;

use serde_json::json;
use troupe_actors::{Key, Needs, Object, Plan, Reconciler, Resource, View};

use super::policy::{self, GUARDS, KEPT_BY, Pair};
use super::roster::Guarded;
use crate::api::document::{ClusterRole, Crd};
use crate::install::Install;
use crate::keep::{self, keep};
use crate::module::Module;
use crate::problem::{Problem, Trouble};

/// The pair for a CRD; or a problem, if another installation holds it.
///
/// The binding decides whose it is. It goes when its installation does, while the policy stays with the CRD.
pub fn claim<'a>(view: &View<'a>, crd: &Object<Crd>, install: &Install) -> Result<Option<Pair<'a>>, Problem> {
    let Some(pair) = Pair::read(view, &format!("{}-namespace-policy", crd.spec.names.kind.to_lowercase()))? else {
        return Ok(None);
    };
    let other =
        |annotation, ours: &str| pair.binding_metadata()?.annotation(annotation).filter(|theirs| *theirs != ours);
    let clash = match (other(KEPT_BY, &install.id()), other(GUARDS, crd.key.name())) {
        (Some(installation), _) => format!("the installation {installation} does"),
        (None, Some(namesake)) => format!("{namesake} has a kind of the same name"),
        (None, None) => return Ok(Some(pair)),
    };
    Err(Problem::new(
        "Clash",
        format!("{} is not guarded from here, as {clash}; see binding {}", crd.key, pair.binding_key),
    ))
}

pub struct Confinement(pub Rc<Install>);

impl Reconciler for Confinement {
    type Object = Crd;
    const NAME: &str = "guard-confinement";

    fn needs(&self, needs: &mut Needs<'_>) {
        Pair::needs(needs.keys_of::<Guarded>().publish::<Trouble>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let problem = self.confine(key, view, &mut plan).err();
        Trouble::report(&mut plan, view, Module::Guard, format_args!("{key} {}", Self::NAME), problem);
        plan
    }
}

impl Confinement {
    fn confine(&self, key: &Key, view: &View<'_>, plan: &mut Plan) -> Result<(), Problem> {
        let found = Guarded::find(view, key)?.filter(|(_, crd)| crd.spec.scope == "Namespaced");
        let Some((Guarded { namespace, .. }, crd)) = found else { return Ok(()) };
        let Some(pair) = claim(view, crd, &self.0)? else {
            let fallback =
                if key.name() == crate::config::CRD { "only troupe's webhook confines" } else { "nothing confines" };
            let message = format!("The cluster has no admission policies (Kubernetes 1.30), so {fallback} {key}");
            return Err(Problem::new("NoPolicyApi", message));
        };
        let wanted = |owner, body| policy::wanted(&self.0.id(), key.name(), owner, body);

        // An anchor that has just gone is an uninstall, which the binding must not outlive under another owner.
        let is_anchored =
            pair.binding_metadata().is_some_and(|binding| binding.controller(ClusterRole::KIND.name()).is_some());
        let owner = keep::anchor(view, &self.0).or_else(|| (!is_anchored).then(|| keep::owner(crd)));
        let binding = json!({"policyName": pair.policy_key.name(), "validationActions": ["Deny"]});
        // First, since making it is what settles a race between two installations.
        keep(plan, &pair.binding_key, pair.binding, wanted(owner, binding));

        let policy = json!({
            "failurePolicy": "Fail",
            "matchConstraints": policy::matching(json!({
                "apiGroups": [crd.spec.group],
                "apiVersions": ["*"],
                "resources": [crd.spec.names.plural],
                "operations": ["CREATE"],
                "scope": "Namespaced",
            })),
            "validations": [{
                "expression": format!("request.namespace == {}", policy::quoted(namespace)),
                "message": format!("{} objects may only be created in the namespace {namespace}", crd.spec.names.kind),
            }],
        });
        keep(plan, &pair.policy_key, pair.policy, wanted(Some(keep::owner(crd)), policy));
        Ok(())
    }
}
