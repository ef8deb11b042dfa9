//! The names of a managed proxy's objects.

use troupe_actors::Key;

/// The key of the objects of a Gateway's proxy.
pub fn of_gateway(gateway: &Key) -> Key {
    gateway.sibling(&shortened(gateway.name(), "proxy"))
}

/// The key of the objects of the proxy for Ingresses that `owner`, a DataPlane or an IngressClass, asks for.
pub fn of_ingresses(namespace: &str, owner: &str) -> Key {
    Key::new(namespace, &shortened(owner, "ingress"))
}

/// The name of the Service that reserves a new cluster IP.
pub fn replacement(name: &str) -> String {
    format!("{name}-next")
}

/// The name must be a valid Service's even as a [`replacement`], so an owner's that does not fit is cut and hashed.
fn shortened(owner: &str, suffix: &str) -> String {
    if owner.len() + suffix.len() <= 57 && !owner.contains('.') && owner.starts_with(char::is_alphabetic) {
        return format!("{owner}-{suffix}");
    }
    let start = owner[..owner.floor_char_boundary(37 - suffix.len())].replace('.', "-");
    format!("gw-{start}-{:016x}-{suffix}", xxhash_rust::xxh3::xxh3_64(owner.as_bytes()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_proxy_gets_a_unique_and_valid_service_name() {
        let long = [50, 51, 52, 53, 253].map(|length| "a".repeat(length));
        let owners: Vec<_> = ["edge", "a.b", "a-b", "1st"].into_iter().chain(long.iter().map(String::as_str)).collect();
        let keys = owners.iter().flat_map(|owner| [of_gateway(&Key::new("shop", owner)), of_ingresses("shop", owner)]);
        let names: BTreeSet<_> = keys.map(|key| replacement(key.name())).collect();
        assert_eq!(names.len(), 2 * owners.len());
        for name in names {
            assert!(name.len() <= 63 && !name.contains('.') && name.starts_with(char::is_alphabetic), "{name}");
        }
    }
}
