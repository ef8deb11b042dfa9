//! Finds the errors in an NginxIngressController that its schema allows, but that the API server or nginx would reject.

use std::collections::BTreeSet;

use super::render::{METRICS_PORT, NginxObjects};
use crate::api::selector::is_label_key;
use crate::api::{is_data_key, is_source_range};
use crate::app_routing::key_vault;

pub fn validation_error(NginxObjects { spec, key, settings, .. }: &NginxObjects<'_>) -> Option<String> {
    if key.name().len() + "-metrics".len() > 63 || key.name().starts_with(|c: char| c.is_ascii_digit()) {
        return Some(
            "spec.controllerNamePrefix must begin with a letter and have at most 53 characters, as it names a Service"
                .into(),
        );
    }
    let code = spec.custom_errors.iter().flatten().find(|code| !(300..600).contains(*code) || **code == 499);
    let range = spec.load_balancer_source_ranges.iter().flatten().find(|range| !is_source_range(range.trim()));
    let annotation =
        spec.load_balancer_annotations.iter().flatten().find(|(name, _)| !is_label_key(&name.to_lowercase()));
    let mut ports = BTreeSet::from([80, 443, METRICS_PORT.into()].map(|port| (port, "TCP")));
    let stream = spec.streams.iter().flatten().find(|stream| !ports.insert((stream.port, &stream.protocol)));
    let entry = spec.config.iter().flatten().find(|(name, _)| !is_data_key(name));
    let all = [
        spec.resources().err(),
        // With a bad URI, nginx's pods would be replaced by ones that wait for a Secret that is never created.
        spec.vault_uri().and_then(|uri| key_vault::allowed_source(uri, settings).err()),
        entry.map(|(name, _)| format!("spec.config has {name:?}, which cannot be a ConfigMap's key")),
        code.map(|code| format!("spec.customHTTPErrors has {code}, and nginx takes only 300 to 599, less 499")),
        range.map(|range| {
            format!("spec.loadBalancerSourceRanges has {range:?}, which is not a range such as 10.0.0.0/8")
        }),
        annotation.map(|(name, _)| {
            format!("spec.loadBalancerAnnotations has {name:?}, which is not the name of an annotation")
        }),
        stream.map(|stream| format!("spec.streams has port {}, which is already in use", stream.port)),
    ];
    all.into_iter().flatten().next()
}
