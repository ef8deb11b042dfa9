//! Says nginx's redirects with the filter RequestRedirect.

use reqwest::Url;
use serde_json::{Value as Json, json};

use super::output::Obstacle;
use crate::api::is_dns_name;
use crate::gateway::ir::{NewPath, Part, Redirect, Template, decoded, encoded};

pub fn filter(Redirect { status, https, host, port, path }: &Redirect) -> Json {
    let scheme = https.map(|is_https| if is_https { "https" } else { "http" });
    let to = json!({"statusCode": status, "scheme": scheme, "hostname": host, "port": port, "path": path.as_ref().map(modifier)});
    json!({"type": "RequestRedirect", "requestRedirect": to})
}

pub fn modifier(path: &NewPath) -> Json {
    match path {
        NewPath::Whole(whole) => json!({"type": "ReplaceFullPath", "replaceFullPath": encoded(whole)}),
        NewPath::Prefix(prefix) => json!({"type": "ReplacePrefixMatch", "replacePrefixMatch": prefix}),
    }
}

/// Reads a Location whose scheme, host and path are each either fixed or the request's.
pub fn of_location(status: u16, location: &Template) -> Result<Redirect, Obstacle> {
    const OWN_HOST: &str = "own.invalid";
    let read = || {
        let (parts, keeps_path) = match &location.0[..] {
            [start @ .., Part::Uri] => (start, true),
            [start @ .., Part::Query(_)] | start => (start, false),
        };
        let texts = parts.iter().map(|part| match part {
            Part::Text(text) => Some(&**text),
            Part::Scheme | Part::ForwardedScheme => Some("http"),
            Part::Host | Part::ForwardedHost => Some(OWN_HOST),
            Part::Header(name) if name == "host" => Some(OWN_HOST),
            _ => None,
        });
        let text = texts.collect::<Option<String>>()?;
        let url = Url::parse(&text).ok().filter(|url| url.query().is_none() && url.fragment().is_none())?;
        let host =
            url.host_str().filter(|host| is_dns_name(host) && (*host == OWN_HOST || !host.contains(OWN_HOST)))?;
        let is_usable = ["http", "https"].contains(&url.scheme())
            && [301, 302, 303, 307, 308].contains(&status)
            && (!keeps_path || url.path() == "/");
        is_usable.then(|| Redirect {
            status,
            https: matches!(parts.first(), Some(Part::Text(_))).then(|| url.scheme() == "https"),
            host: (host != OWN_HOST).then(|| host.into()),
            port: url.port(),
            path: (!keeps_path).then(|| NewPath::Whole(decoded(url.path()).into())),
        })
    };
    read().ok_or_else(|| format!("no filter can answer {status} with the location {location}"))
}
