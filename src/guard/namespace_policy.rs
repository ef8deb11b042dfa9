//! An admission policy that allows objects of a guarded kind to be created in only one namespace.
//!
//! A webhook cannot do this, because OLM limits an operator's webhooks to the namespaces in which the kind is allowed.

use std::fmt::Display;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use futures::StreamExt;
use serde_json::json;
use troupe_actors::{Error, Handle, Key, Needs, Plan, Reconciler, Resource, Runnable, View};

use super::guarded::Guarded;
use super::policy::{self, GUARDS, KEPT_BY, PolicyPair};
use crate::api::document::{ClusterRole, Crd};
use crate::api::{Problem, Reason};
use crate::config::OperatorConfig;
use crate::module::ensure::{self, MANAGED_BY};
use crate::module::{Installation, ModuleName, ModuleProblems};

pub fn pair<'a>(view: &View<'a>, kind: &str) -> Result<Option<PolicyPair<'a>>, Problem> {
    PolicyPair::read(view, &format!("{}-namespace-policy", kind.to_lowercase()))
}

pub fn conflict(crd: &Key, guarded_by: impl Display, evidence: impl Display) -> Problem {
    Problem::new(Reason::Clash, format!("{crd} is not guarded from here, as {guarded_by} does that; see {evidence}"))
}

/// Fails if another installation or tool manages the pair. The binding decides, because it is deleted with its
/// installation, while the policy stays as long as the CRD.
pub fn check_owner(pair: &PolicyPair<'_>, crd: &Key, installation: &Installation) -> Result<(), Problem> {
    let evidence = format!("binding {}", pair.binding_key);
    let mut managers = [pair.binding_metadata(), pair.policy.map(|policy| &policy.metadata)].into_iter().flatten();
    let other_manager = managers.find_map(|metadata| {
        metadata.labels.get(MANAGED_BY).filter(|by| *by != crate::util::NAME && metadata.annotation(KEPT_BY).is_none())
    });
    match (pair.binding_metadata().and_then(|binding| binding.annotation(KEPT_BY)), other_manager) {
        (Some(owner), _) if owner != installation.id() => {
            Err(conflict(crd, format_args!("the installation {owner}"), evidence))
        }
        (None, Some(other_manager)) => Err(conflict(crd, other_manager, evidence)),
        _ => Ok(()),
    }
}

/// Tells the OperatorConfig's validating webhook to enforce the namespace while the cluster has no admission policies.
pub struct WebhookFallback(pub Rc<Installation>);

impl Runnable for WebhookFallback {
    fn needs(&self, needs: &mut Needs<'_>) {
        PolicyPair::needs(needs);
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
        PolicyPair::needs(needs.keys_of::<Guarded>().publish::<ModuleProblems>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let problem = self.ensure_policy(key, view, &mut plan).err();
        ModuleProblems::report(&mut plan, view, ModuleName::Guard, format_args!("{key} {}", Self::NAME), problem);
        plan
    }
}

impl NamespacePolicy {
    fn ensure_policy(&self, key: &Key, view: &View<'_>, plan: &mut Plan) -> Result<(), Problem> {
        let found = Guarded::find(view, key)?.filter(|(_, crd)| crd.spec.scope == "Namespaced");
        let Some((Guarded { namespace, .. }, crd)) = found else { return Ok(()) };
        let Some(pair) = pair(view, &crd.spec.names.kind)? else {
            let fallback =
                if key.name() == crate::config::CRD { "only troupe's webhook confines" } else { "nothing confines" };
            let message = format!("The cluster has no admission policies (Kubernetes 1.30), so {fallback} {key}");
            return Err(Problem::new(Reason::NoPolicyApi, message));
        };
        check_owner(&pair, key, &self.0)?;
        if let Some(other_crd) =
            pair.binding_metadata().and_then(|binding| binding.annotation(GUARDS)).filter(|name| *name != key.name())
        {
            return Err(Problem::new(
                Reason::Clash,
                format!("{key} is not confined, as {other_crd} has a kind of the same name"),
            ));
        }
        let desired = |owner, body| policy::desired(&self.0.id(), key.name(), owner, body);

        // If the binding's owning ClusterRole has just been deleted, troupe is being uninstalled. Making the CRD the
        // owner then would leave the binding behind.
        let has_gc_owner =
            pair.binding_metadata().is_some_and(|binding| binding.controller(ClusterRole::KIND.name()).is_some());
        let owner = ensure::gc_owner(view, &self.0, ModuleName::Guard.name())
            .or_else(|| (!has_gc_owner).then(|| ensure::owner(crd)));
        let binding = json!({"policyName": pair.policy_key.name(), "validationActions": ["Deny"]});
        // The binding is written first, because creating it settles a race between two installations.
        ensure::object(plan, &pair.binding_key, pair.binding, desired(owner, binding));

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
        ensure::object(plan, &pair.policy_key, pair.policy, desired(Some(ensure::owner(crd)), policy));
        Ok(())
    }
}
