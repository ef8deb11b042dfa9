//! Turns text with nginx's variables into a template.

use std::collections::BTreeMap;

use troupe_actors::Key;

use crate::api::ingress::ServiceBackend;
use crate::api::is_token;
use crate::gateway::ir::{HeaderChange, HeaderOperation, Part, Template};

/// The variables that stand for a template of their own, besides those that nginx takes from the request.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, Template>);

impl Variables {
    pub fn of(ingress: &Key, backend: Option<&ServiceBackend>) -> Self {
        let port = backend
            .map(|it| if it.port.name.is_empty() { it.port.number.to_string() } else { it.port.name.to_string() });
        let constants = [
            ("namespace", ingress.namespace()),
            ("ingress_name", ingress.name()),
            ("service_name", backend.map_or("", |it| &it.name)),
            ("service_port", port.as_deref().unwrap_or_default()),
        ];
        Self(constants.into_iter().map(|(name, text)| (name.into(), Template::text(text))).collect())
    }

    /// An error completes a sentence about the text.
    pub fn template(&self, text: &str) -> Result<Template, String> {
        /// Variables that are set to one another could double the size with each line.
        const MAX_BYTES: usize = 16 << 10;
        if text.contains(|c: char| c.is_control() && c != '\t') {
            return Err("has a line break or another control character".into());
        }
        let (mut pieces, mut size) = (text.split('$'), text.len());
        let mut parts = vec![Part::Text(pieces.next().unwrap_or_default().into())];
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let (name, rest) = match piece.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
                Some(braced) => braced,
                None => piece.split_at(if piece.starts_with(|c: char| c.is_ascii_digit()) { 1 } else { end }),
            };
            let value = self.0.get(name).cloned().or_else(|| Some(Template::of([of_request(name)?])));
            let value = value.ok_or_else(|| format!("has the variable ${name}, which is not known"))?;
            size += value.to_string().len() + value.0.len();
            if size > MAX_BYTES {
                return Err(format!("is longer than {} KiB", MAX_BYTES >> 10));
            }
            parts.extend(value.0.into_iter().chain([Part::Text(rest.into())]));
        }
        Ok(Template::of(parts))
    }

    /// The target of a redirect. nginx puts the request's scheme and host before a path.
    pub fn location(&self, text: &str) -> Result<Template, String> {
        let origin = [Part::Scheme, Part::Text("://".into()), Part::Host].into_iter().filter(|_| text.starts_with('/'));
        Ok(Template::of(origin).then(self.template(text)?.0))
    }

    pub fn header(&self, operation: HeaderOperation, name: &str, value: &str) -> Result<HeaderChange, String> {
        let lower = name.to_ascii_lowercase();
        // The proxy frames each message itself.
        if !is_token(name) || name.contains('*') || ["content-length", "transfer-encoding"].contains(&&*lower) {
            return Err(format!("cannot change a header called {name:?}"));
        }
        Ok(HeaderChange { operation, name: lower, value: self.template(value)? })
    }
}

/// The header that a variable such as `http_x_user` is named after, if it begins with `start`.
pub fn header_name(variable: &str, start: &str) -> Option<String> {
    Some(variable.strip_prefix(start)?.replace('_', "-").to_ascii_lowercase()).filter(|name| is_token(name))
}

fn of_request(name: &str) -> Option<Part> {
    Some(match name {
        "scheme" => Part::Scheme,
        "pass_access_scheme" => Part::ForwardedScheme,
        "host" | "server_name" => Part::Host,
        "best_http_host" => Part::ForwardedHost,
        "server_port" | "pass_port" | "pass_server_port" => Part::Port,
        "request_method" => Part::Method,
        "uri" | "document_uri" => Part::Path,
        "request_uri" => Part::Uri,
        "escaped_request_uri" => Part::EscapedUri,
        "args" | "query_string" => Part::Query(String::new()),
        "is_args" => Part::QueryMark,
        "remote_addr" | "binary_remote_addr" => Part::ClientAddress,
        "proxy_add_x_forwarded_for" => Part::ForwardedFor,
        "msec" => Part::Time,
        "req_id" | "request_id" => Part::RequestId,
        _ if let Ok(number @ 1..=9) = name.parse() => Part::Group(number),
        _ if let Some(cookie) = name.strip_prefix("cookie_") => Part::Cookie(cookie.into()),
        _ if let Some(parameter) = name.strip_prefix("arg_") => Part::Parameter(parameter.into()),
        _ => Part::Header(header_name(name, "http_")?),
    })
}
