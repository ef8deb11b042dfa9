//! The leader fence: an admission policy by which the API server refuses writes from a troupe pod that does not hold
//! the Lease.
//!
//! The policy fails open. Admission policies never apply to policies or bindings, so it cannot block its own repair.

use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, LeadershipLost, Needs, Plan, Pod, Reconciler, View};

use super::policy::{self, FENCE, KEPT_BY, PolicyPair, quoted};
use crate::api::document::{LEASE, Policy};
use crate::api::{Problem, Reason};
use crate::config::{GuardSettings, Section};
use crate::module::ensure::{self, Desired};
use crate::module::{Installation, ModuleName, ModuleProblems};

const POD_NAME: &str = "authentication.kubernetes.io/pod-name";
/// The annotation that records when the policy or its binding was last repaired, and the binding's UID and generation
/// then.
const ARMED: &str = "troupe.dev/armed";
/// The value of `KEPT_BY` once two installations have been seen to share the service account.
const SEVERAL: &str = "several installations";

/// The policy's name. There is one policy for each service account, because it matches requests by their user.
pub fn name(pod: &Pod) -> String {
    format!("troupe-fence.{}", pod.user.trim_start_matches("system:serviceaccount:").replace(':', "."))
}

pub struct Fence(pub Rc<Installation>);

impl Reconciler for Fence {
    type Object = Policy;
    const NAME: &str = "guard-fence";

    fn needs(&self, needs: &mut Needs<'_>) {
        PolicyPair::needs(needs.read::<GuardSettings>().publish::<ModuleProblems>());
        if let Some(pod) = &self.0.pod {
            needs.at_start(Key::global(&name(pod)));
        }
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(pod) = self.0.pod.as_ref().filter(|_| GuardSettings::of(view).fence) {
            let problem = self.ensure_fence(key, pod, view, &mut plan).err();
            ModuleProblems::report(&mut plan, view, ModuleName::Guard, Self::NAME, problem);
        }
        plan
    }
}

impl Fence {
    fn ensure_fence(&self, key: &Key, pod: &Pod, view: &View<'_>, plan: &mut Plan) -> Result<(), Problem> {
        let no_policies = || Problem::new(Reason::NoPolicyApi, "The fence needs admission policies (Kubernetes 1.30)");
        let pair = PolicyPair::read(view, key.name())?.ok_or_else(no_policies)?;
        let id = self.0.id();
        let is_shared =
            pair.binding_metadata().and_then(|binding| binding.annotation(KEPT_BY)).is_some_and(|by| by != id);
        if is_shared {
            // Each installation's fence would lock out the other's leader. All of them write this same binding, which
            // only audits.
            let binding = json!({"policyName": key.name(), "validationActions": ["Audit"]});
            ensure::object(plan, &pair.binding_key, pair.binding, policy::desired(SEVERAL, FENCE, None, binding));
            let message = format!(
                "The fence is off, as {} has been used with more than one Lease. Once it is not, delete binding {}",
                pod.user, pair.binding_key
            );
            return Err(Problem::new(Reason::SharedServiceAccount, message));
        }

        let desired =
            |body| policy::desired(&id, FENCE, ensure::gc_owner(view, &self.0, ModuleName::Guard.name()), body);
        let armed = |since: Timestamp, binding: &str| -> Desired {
            let mut desired = desired(spec(&self.0, pod, since));
            desired.annotations.insert(ARMED.into(), format!("{since} {binding}").into());
            desired
        };
        let binding =
            pair.binding.map_or("unbound".into(), |live| format!("{} {}", live.meta.uid, live.meta.generation));
        let intact = pair.policy.and_then(|live| {
            let (since, armed_with) = live.metadata.annotation(ARMED)?.split_once(' ')?;
            armed(since.parse().ok()?, armed_with).is_satisfied_by::<Policy>(live).then_some((live, armed_with))
        });
        // The policy is written first, because the API server reads it to authorize a binding with a Lease as its
        // parameter.
        match intact {
            None => ensure::object(plan, key, pair.policy, armed(view.now(), &binding)),
            Some((_, armed_with)) if armed_with == binding => {}
            Some((live, _)) => {
                _ = plan.patch(live, armed(view.now(), &binding).patch_for::<Policy>(&live.metadata, &live.spec))
            }
        }

        let lease = json!({"namespace": self.0.namespace, "name": self.0.name, "parameterNotFoundAction": "Allow"});
        let binding = json!({"policyName": key.name(), "paramRef": lease, "validationActions": ["Deny"]});
        ensure::object(plan, &pair.binding_key, pair.binding, desired(binding));
        Ok(())
    }
}

/// The policy's spec. It ignores a Lease that was last renewed before `since`, because that may be a stale copy: once
/// no binding has named Leases for a second, an API server stops updating its copies until it restarts
/// (kubernetes/kubernetes#130887). Such a copy would lock out every later leader.
fn spec(installation: &Installation, pod: &Pod, since: Timestamp) -> Json {
    // Match only the kinds that troupe writes. For every user's write that a rule matches, the API server does work
    // that can fail.
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (group, resource) in installation.writes.iter().filter(|(group, _)| *group != LEASE.group()) {
        groups.entry(group).or_default().push(resource);
    }
    let rules = groups.into_iter().map(|(group, resources)| {
        let operations = ["CREATE", "UPDATE", "DELETE"];
        json!({"apiGroups": [group], "apiVersions": ["*"], "resources": resources, "operations": operations, "scope": "*"})
    });
    let constraints = policy::matching(rules.collect());

    let (user, pod_name, since) = (quoted(&pod.user), quoted(POD_NAME), quoted(&since.to_string()));
    let is_troupe_pod = format!(
        "request.userInfo.username == {user} && has(request.userInfo.extra) && {pod_name} in request.userInfo.extra"
    );
    let allowed = [
        "!has(params.spec.holderIdentity) || params.spec.holderIdentity == ''".into(),
        format!("!has(params.spec.renewTime) || timestamp(params.spec.renewTime) < timestamp({since})"),
        format!("params.spec.holderIdentity.startsWith(request.userInfo.extra[{pod_name}][0] + '_')"),
    ];
    json!({
        // The policy is evaluated for other users' writes too, so an error in it must not block them.
        "failurePolicy": "Ignore",
        "paramKind": {"apiVersion": LEASE.api_version(), "kind": LEASE.name()},
        "matchConstraints": constraints,
        "matchConditions": [{"name": "troupe-pod", "expression": is_troupe_pod}],
        "validations": [{"expression": allowed.join(" || "), "message": LeadershipLost::REFUSAL, "reason": "Forbidden"}],
    })
}
