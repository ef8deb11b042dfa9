//! The macro that declares one of APISIX's kinds.

/// Declares the resource `$name`, whose `spec` is `$spec`. The CRD comes from the root type that `CustomResource`
/// derives for `$spec`.
macro_rules! resource {
    ($name:ident($spec:ty) = $version:literal, $kind:literal, $plural:literal $(, $field:ident: $type:ty)?) => {
        #[derive(PartialEq, serde::Deserialize)]
        pub struct $name {
            $(pub $field: $type,)?
            #[serde(default)]
            pub spec: $spec,
        }

        impl troupe_actors::Resource for $name {
            const KIND: troupe_actors::Kind =
                troupe_actors::Kind::namespaced(concat!("apisix.apache.org/", $version), $kind, $plural);
            const FROZEN_BY_PAUSE: bool = true;
        }
    };
}

pub(super) use resource;
