//! The annotations that ask for a certificate, and the names of the objects that are made for one.

use troupe_actors::Key;

/// These two keys are annotations on an Ingress, and TLS options on a Gateway's listener.
pub const URI: &str = "kubernetes.azure.com/tls-cert-keyvault-uri";
pub const ACCOUNT: &str = "kubernetes.azure.com/tls-cert-service-account";

/// Cuts `text` to a valid name for a SecretProviderClass and its Secret.
pub fn name(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(253));
    text.trim_end_matches(['-', '.']).into()
}

pub fn name_for_ingress(ingress: &Key) -> String {
    name(format!("keyvault-{}", ingress.name()))
}

pub fn name_for_nginx(controller: &str) -> String {
    name(format!("keyvault-nginx-{controller}"))
}
