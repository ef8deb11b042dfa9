//! The webhooks that check and convert an OperatorConfig.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value as Json, json};
use troupe_actors::Key;

use crate::config::{OperatorConfig, SINGLETON, Spec, flat};
use crate::module::Installation;
use crate::module::admission::{Admission, AdmissionFn, Request, Webhook};

pub fn webhooks() -> Vec<Webhook> {
    let review = AdmissionFn::Stateless(|request, installation| validate(request, installation).into());
    let validation = Admission {
        paths: vec!["/validate/operatorconfigs".into()],
        ..Admission::validating::<OperatorConfig>(review)
    };
    vec![Webhook::Conversion(flat::convert), Webhook::Admission(validation)]
}

/// Why an OperatorConfig at `key` has no effect, if it has none.
pub fn ignored_because(key: &Key, installation: &Installation) -> Option<String> {
    let only = Key::new(&installation.namespace, SINGLETON);
    (*key != only).then(|| format!("troupe reads only the OperatorConfig {only}"))
}

fn validate(request: &Request, installation: &Installation) -> Result<(), String> {
    let Request { object, old_object, .. } = request;
    if old_object.is_null() {
        // The namespace is checked here only if no admission policy does it, because this webhook cannot tell whether
        // the object is another installation's.
        ignored_because(&request.key(), installation)
            .filter(|_| installation.lacks_policies.load(Relaxed))
            .map_or(Ok(()), Err)?;
    } else if old_object["spec"] == object["spec"] {
        // An invalid object that is already stored must still be able to lose a finalizer.
        return Ok(());
    }
    let version = object.get("apiVersion").and_then(Json::as_str).unwrap_or_default();
    let checked = Spec::layered(&json!({}), &flat::known(&object["spec"]).0);
    checked.map(drop).map_err(|invalid| flat::rename(invalid, version).to_string())
}
