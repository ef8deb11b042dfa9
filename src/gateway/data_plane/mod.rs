//! `DataPlane`: troupe's own kind, which names a proxy.

mod spec;
mod status;
mod target;

use troupe_actors::{Key, Object, Resource, View};

pub use spec::{DataPlane, crd};
pub use status::Statuses;
pub use target::{Access, Credentials, Target, Targets};

use super::Problem;
use crate::api::gateway::ParametersRef;

/// Follows a `parametersRef`. A Gateway's is confined to its own `namespace`; a class's names one.
pub(super) fn find<'a>(
    view: &View<'a>,
    reference: &ParametersRef,
    namespace: Option<&str>,
) -> Result<&'a Object<DataPlane>, Problem> {
    let invalid = |message: String| Problem::new("InvalidParameters", message);
    let (kind, group) = (DataPlane::KIND.name(), DataPlane::KIND.group());
    if *reference.kind != *kind || *reference.group != *group {
        return Err(invalid(format!(
            "parametersRef names a {}.{}, not a {kind}.{group}",
            reference.kind, reference.group
        )));
    }
    let namespace = namespace.or(reference.namespace.as_deref());
    let key = Key::new(namespace.ok_or_else(|| invalid("parametersRef needs a namespace".into()))?, &reference.name);
    view.get(&key).ok_or_else(|| match view.fault::<DataPlane>(&key) {
        Some(fault) => invalid(format!("DataPlane {key} cannot be read: {fault}")),
        None => invalid(format!("DataPlane {key} does not exist")),
    })
}
