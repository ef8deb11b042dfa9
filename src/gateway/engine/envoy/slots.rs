//! Places for a route's filters, on a proxy that can route a request twice.
//!
//! Envoy picks a filter chain by a request's first route, which would let it miss the policies of its second. A
//! composite filter looks the route up when it runs. It has to hold a single filter, because it skips the rest of a list
//! once one of them has waited for something.

use envoy_types::pb::envoy::config::core::v3::TypedExtensionConfig;
use envoy_types::pb::envoy::extensions::filters::http::composite::v3::{
    Composite, CompositePerRoute, ExecuteFilterAction,
};
use envoy_types::pb::envoy::extensions::filters::network::http_connection_manager::v3::HttpFilter;
use envoy_types::pb::google::protobuf::Any;

use crate::gateway::engine::xds::proto::{always, any, default, http_filter};

/// Enough for four credentials, with limits and address rules around them.
const SLOTS: usize = 36;

pub fn names() -> impl Iterator<Item = String> {
    (0..SLOTS).map(|position| format!("s{position}"))
}

pub fn http_filters() -> impl Iterator<Item = HttpFilter> {
    names().map(|name| HttpFilter { disabled: true, ..http_filter(&name, &Composite::default()) })
}

/// A route's entries for these filters, or `None` if there are too many.
pub fn entries(filters: Vec<Any>) -> Option<Vec<(String, Any)>> {
    let entry = |(name, filter): (String, Any)| {
        let typed_config = Some(TypedExtensionConfig { name: name.clone(), typed_config: Some(filter) });
        let matcher = Some(always(&ExecuteFilterAction { typed_config, ..default() }));
        (name, any(&CompositePerRoute { matcher }))
    };
    (filters.len() <= SLOTS).then(|| names().zip(filters).map(entry).collect())
}
