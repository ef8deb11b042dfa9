//! Changes to headers.

use envoy_types::pb::envoy::config::core::v3::header_value_option::HeaderAppendAction;
use envoy_types::pb::envoy::config::core::v3::{HeaderValue, HeaderValueOption};

use crate::gateway::engine::xds::proto::default;
use crate::gateway::ir::Headers;

pub const OVERWRITE: HeaderAppendAction = HeaderAppendAction::OverwriteIfExistsOrAdd;
pub const APPEND: HeaderAppendAction = HeaderAppendAction::AppendIfExistsOrAdd;

/// The headers to add, and the names of those to remove.
pub fn header_changes(changes: Option<&Headers>) -> (Vec<HeaderValueOption>, Vec<String>) {
    let Some(Headers { set, add, remove }) = changes else { return default() };
    let lists = [(set, OVERWRITE), (add, APPEND)].into_iter();
    let added = lists.flat_map(|(list, action)| list.iter().map(move |(name, value)| literal(name, value, action)));
    (added.collect(), remove.iter().map(|name| name.to_string()).collect())
}

/// Envoy expands whatever stands between percent signs in a header's value.
pub fn literal(name: &str, value: &str, action: HeaderAppendAction) -> HeaderValueOption {
    formatted(name, &value.replace('%', "%%"), action)
}

pub fn formatted(name: &str, format: &str, action: HeaderAppendAction) -> HeaderValueOption {
    let header = HeaderValue { key: name.into(), value: format.into(), ..default() };
    HeaderValueOption { header: Some(header), append_action: action.into(), ..default() }
}
