//! Checks single fields of a policy. A proxy would reject a whole port's routes for a bad one, so none gets past here.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::api::{Problem, Reason, is_token, parse_duration};

/// Headers that route or frame a request. A policy may read them, and must not set or remove them.
const RESERVED_HEADERS: [&str; 6] = ["host", "content-length", "transfer-encoding", "connection", "upgrade", "te"];

/// A mistake in the policy itself, which no other object can mend.
pub fn invalid(field: &str, why: impl std::fmt::Display) -> Problem {
    Problem::new(Reason::Invalid, format!("spec.{field} {why}"))
}

/// A header's name, in lower case. An error follows the name of a field.
fn header_name(name: &str) -> Result<String, String> {
    // Proxies give the other characters of a token a meaning in their own formats.
    let is_plain =
        is_token(name) && name.len() <= 256 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match name.to_ascii_lowercase() {
        // Each mix of `-` and `_` has to be kept from clients.
        _ if !is_plain || name.matches(['-', '_']).count() > 8 => {
            Err(format!("has {name:?}, which is not the name of a header"))
        }
        name if RESERVED_HEADERS.contains(&&*name) => Err(format!("has the header {name}, which a policy cannot use")),
        name => Ok(name),
    }
}

pub fn header_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<Vec<String>, String> {
    names.into_iter().map(|name| header_name(name)).collect()
}

pub fn header(field: &str, name: &str) -> Result<String, Problem> {
    header_name(name).map_err(|why| invalid(field, why))
}

pub fn optional_header(field: &str, name: &Option<String>) -> Result<Option<String>, Problem> {
    name.as_deref().map(|name| header(field, name)).transpose()
}

pub fn headers(field: &str, names: &Option<Vec<String>>) -> Result<Vec<String>, Problem> {
    header_names(names.iter().flatten()).map_err(|why| invalid(field, why))
}

/// The name of a cookie or a query parameter.
pub fn name(field: &str, text: &str) -> Result<String, Problem> {
    match text.chars().all(is_unreserved) && (1..=128).contains(&text.len()) {
        true => Ok(text.into()),
        false => Err(invalid(field, "must be up to 128 letters, digits and - . _ ~")),
    }
}

/// A path that has only one spelling, so that it can be compared with a request's as it is.
pub fn plain_path(field: &str, path: &str) -> Result<String, Problem> {
    let is_plain = |segment: &str| !["", ".", ".."].contains(&segment) && segment.chars().all(is_unreserved);
    match path.strip_prefix('/').is_some_and(|rest| rest.split('/').all(is_plain)) {
        true => Ok(path.into()),
        false => Err(invalid(
            field,
            format!("has {path:?}, which is not a path of letters, digits and - . _ ~, such as /healthz"),
        )),
    }
}

/// A path with any query, to be sent as it is.
pub fn request_path(field: &str, path: &str) -> Result<String, Problem> {
    match path.starts_with('/') && path.len() <= 2048 && path.chars().all(|c| c.is_ascii_graphic() && c != '#') {
        true => Ok(path.into()),
        false => Err(invalid(field, "must begin with a slash, and be percent-encoded")),
    }
}

/// `limits` are in milliseconds.
pub fn duration(field: &str, text: &Option<String>, limits: RangeInclusive<u64>) -> Result<Option<Duration>, Problem> {
    let [least, most] = [limits.start(), limits.end()].map(|ms| Duration::from_millis(*ms));
    let parse = |text: &str| {
        parse_duration(text).filter(|duration| (least..=most).contains(duration)).ok_or_else(|| {
            let [least, most] = [least, most].map(kube::core::Duration::from);
            invalid(field, format!("is {text:?}, and must be a duration from {least} to {most}"))
        })
    };
    text.as_deref().map(parse).transpose()
}

fn is_unreserved(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._~".contains(c)
}
