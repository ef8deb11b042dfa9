//! Confines a guarded kind to one namespace.
//!
//! It takes a policy, as a webhook would not do: OLM limits webhooks to the very namespaces that are allowed.

use std::fmt::Display;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use futures::StreamExt;
use serde_json::json;
use troupe_actors::{Error, Handle, Key, Needs, Plan, Reconciler, Resource, Runnable, View};

use super::guarded::Guarded;
use super::policy::{self, GUARDS, KEPT_BY, Pair};
use crate::api::Problem;
use crate::api::document::{ClusterRole, Crd};
use crate::config::OperatorConfig;
use crate::module::ensure::{self, MANAGED_BY, keep};
use crate::module::{Installation, ModuleName, ModuleProblems};

pub fn pair<'a>(view: &View<'a>, kind: &str) -> Result<Option<Pair<'a>>, Problem> {
    Pair::read(view, &format!("{}-namespace-policy", kind.to_lowercase()))
}

pub fn clash(crd: &Key, rival: impl Display, evidence: impl Display) -> Problem {
    Problem::new("Clash", format!("{crd} is not guarded from here, as {rival} does that; see {evidence}"))
}

/// Fails if the pair is somebody else's. The binding decides: it goes when its installation does, while the policy
/// stays with the CRD.
pub fn check_keeper(pair: &Pair<'_>, crd: &Key, installation: &Installation) -> Result<(), Problem> {
    let evidence = format!("binding {}", pair.binding_key);
    let mut managers = [pair.binding_metadata(), pair.policy.map(|policy| &policy.metadata)].into_iter().flatten();
    let stranger = managers.find_map(|own| {
        own.labels.get(MANAGED_BY).filter(|by| *by != crate::util::NAME && own.annotation(KEPT_BY).is_none())
    });
    match (pair.binding_metadata().and_then(|binding| binding.annotation(KEPT_BY)), stranger) {
        (Some(keeper), _) if keeper != installation.id() => {
            Err(clash(crd, format_args!("the installation {keeper}"), evidence))
        }
        (None, Some(stranger)) => Err(clash(crd, stranger, evidence)),
        _ => Ok(()),
    }
}

/// Has the validating webhook confine the singleton where no policy can.
pub struct Fallback(pub Rc<Installation>);

impl Runnable for Fallback {
    fn needs(&self, needs: &mut Needs<'_>) {
        Pair::needs(needs);
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let subscription = runtime.subscribe();
        actix::spawn(subscription.changes().for_each(move |_| {
            let lacks = subscription.read(|view| matches!(pair(view, OperatorConfig::KIND.name()), Ok(None)));
            self.0.lacks_policies.store(lacks == Some(true), Relaxed);
            std::future::ready(())
        }));
        Ok(())
    }
}

pub struct NamespacePolicy(pub Rc<Installation>);

impl Reconciler for NamespacePolicy {
    type Object = Crd;
    const NAME: &str = "guard-confinement";

    fn needs(&self, needs: &mut Needs<'_>) {
        Pair::needs(needs.keys_of::<Guarded>().publish::<ModuleProblems>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let problem = self.confine(key, view, &mut plan).err();
        ModuleProblems::report(&mut plan, view, ModuleName::Guard, format_args!("{key} {}", Self::NAME), problem);
        plan
    }
}

impl NamespacePolicy {
    fn confine(&self, key: &Key, view: &View<'_>, plan: &mut Plan) -> Result<(), Problem> {
        let found = Guarded::find(view, key)?.filter(|(_, crd)| crd.spec.scope == "Namespaced");
        let Some((Guarded { namespace, .. }, crd)) = found else { return Ok(()) };
        let Some(pair) = pair(view, &crd.spec.names.kind)? else {
            let fallback =
                if key.name() == crate::config::CRD { "only troupe's webhook confines" } else { "nothing confines" };
            let message = format!("The cluster has no admission policies (Kubernetes 1.30), so {fallback} {key}");
            return Err(Problem::new("NoPolicyApi", message));
        };
        check_keeper(&pair, key, &self.0)?;
        if let Some(namesake) =
            pair.binding_metadata().and_then(|binding| binding.annotation(GUARDS)).filter(|name| *name != key.name())
        {
            return Err(Problem::new(
                "Clash",
                format!("{key} is not confined, as {namesake} has a kind of the same name"),
            ));
        }
        let wanted = |owner, body| policy::wanted(&self.0.id(), key.name(), owner, body);

        // An anchor that has just gone is an uninstall, which the binding must not outlive under another owner.
        let is_anchored =
            pair.binding_metadata().is_some_and(|binding| binding.controller(ClusterRole::KIND.name()).is_some());
        let owner = ensure::anchor(view, &self.0, ModuleName::Guard.name())
            .or_else(|| (!is_anchored).then(|| ensure::owner(crd)));
        let binding = json!({"policyName": pair.policy_key.name(), "validationActions": ["Deny"]});
        // First, since making it is what settles a race between two installations.
        keep(plan, &pair.binding_key, pair.binding, wanted(owner, binding));

        let policy = json!({
            "failurePolicy": "Fail",
            "matchConstraints": policy::matching(vec![json!({
                "apiGroups": [crd.spec.group],
                "apiVersions": ["*"],
                "resources": [crd.spec.names.plural],
                "operations": ["CREATE"],
                "scope": "Namespaced",
            })]),
            "validations": [{
                "expression": format!("request.namespace == {}", policy::quoted(namespace)),
                "message": format!("{} objects may only be created in the namespace {namespace}", crd.spec.names.kind),
            }],
        });
        keep(plan, &pair.policy_key, pair.policy, wanted(Some(ensure::owner(crd)), policy));
        Ok(())
    }
}
