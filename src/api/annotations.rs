//! Decodes only the annotations that can affect routing. The others can be large and change often, so they are not
//! cached.

use serde::{Deserialize, Deserializer};
use troupe_actors::Key;

use super::document::Strings;
use super::nullable;

/// The annotation domains of ingress controllers, besides those under `ingress.kubernetes.io`.
const CONTROLLERS: [&str; 17] = [
    "appprotect.f5.com",
    "cloud.google.com",
    "haproxy-ingress.github.io",
    "haproxy.com",
    "haproxy.org",
    "haproxy.router.openshift.io",
    "higress.io",
    "ingress.appscode.com",
    "ingress.citrix.com",
    "ingress.pomerium.io",
    "k8s.apisix.apache.org",
    "k8s.ngrok.com",
    "konghq.com",
    "nginx.com",
    "nginx.org",
    "projectcontour.io",
    "zalando.org",
];

/// Lists the RoutePolicies without which an object must not be served.
pub const REQUIRED_POLICIES: &str = "troupe.dev/required-policies";

#[derive(Default, PartialEq, Deserialize)]
pub struct Annotated {
    #[serde(default, deserialize_with = "routing_annotations")]
    pub annotations: Strings,
}

impl Annotated {
    /// The policies under [`REQUIRED_POLICIES`], for an object in `namespace`. Each is `NAME` or `NAMESPACE/NAME`.
    pub fn required_policies(&self, namespace: &str) -> Box<[Key]> {
        let names = self.annotations.get(REQUIRED_POLICIES).into_iter().flat_map(|list| list.split([',', ' ', '\n']));
        let names = names.map(str::trim).filter(|name| !name.is_empty());
        names
            .map(|name| name.split_once('/').unwrap_or((namespace, name)))
            .map(|(at, name)| Key::new(at, name))
            .collect()
    }
}

/// Splits an annotation's key into its domain and its name, if it configures an ingress controller.
pub fn controller_setting(annotation: &str) -> Option<(&str, &str)> {
    let is_under =
        |domain: &str, parent| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    annotation.split_once('/').filter(|(domain, _)| {
        is_under(domain, "ingress.kubernetes.io") || CONTROLLERS.iter().any(|controller| is_under(domain, controller))
    })
}

fn routing_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Strings, D::Error> {
    let mut annotations: Strings = nullable(deserializer)?;
    annotations.retain(|name, _| {
        name.contains("ingress")
            || ["troupe.dev/managed", "troupe.dev/proxy-namespace", "troupe.dev/redirect-to-https"].contains(&&**name)
            || name == REQUIRED_POLICIES
            || name.contains("apisix.apache.org/")
            || name.starts_with("kubernetes.azure.com/")
            || controller_setting(name).is_some()
    });
    Ok(annotations)
}
