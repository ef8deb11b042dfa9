//! Converts one line of a host's table.

use serde_json::{Value as Json, json};
use troupe_actors::Key;

use super::converter::Converter;
use super::output::{Obstacle, without_nulls};
use super::policy::PolicySpec;
use super::{paths, redirect};
use crate::gateway::ir::{
    Action, BlanketCors, Filters, FixedAnswer, HeaderChange, HeaderOperation, Headers, NewPath, Path, Processing,
};
use crate::gateway::routing::Candidate;

/// The parts of a route's rule, and the policy that it needs.
#[derive(Clone, Default, PartialEq)]
pub struct Line {
    /// It is null for a whole connection.
    pub matcher: Json,
    pub filters: Vec<Json>,
    /// Each Service, with its port and its weight.
    pub backends: Vec<(Key, u16, u32)>,
    pub policy: Option<PolicySpec>,
}

impl Line {
    pub fn takes_every_request(&self) -> bool {
        self.matcher == json!({"path": {"type": "PathPrefix", "value": "/"}})
    }

    /// The text of an exact path or a prefix, unless the match asks for more than that.
    pub fn plain_path(&self) -> Option<&str> {
        let is_plain = self.matcher["path"]["type"] != "RegularExpression" && self.matcher["headers"].is_null();
        self.matcher["path"]["value"].as_str().filter(|_| is_plain)
    }

    /// A rule that replaces a prefix may have only one match.
    pub fn can_share_a_rule(&self, other: &Self) -> bool {
        let replaces_prefix = self.filters.iter().any(|it| it["urlRewrite"]["path"]["type"] == "ReplacePrefixMatch");
        !replaces_prefix
            && (&self.filters, &self.backends, &self.policy) == (&other.filters, &other.backends, &other.policy)
    }

    pub fn is_https_redirect(&self) -> bool {
        let mut redirects = self.filters.iter().map(|filter| &filter["requestRedirect"]);
        self.matcher["headers"].is_null()
            && redirects.any(|to| to["scheme"] == "https" && to["hostname"].is_null() && to["path"].is_null())
    }
}

impl Converter<'_, '_> {
    /// `None` for a line that answers as a host does where it has no rule. `host` is one that reaches the line.
    pub fn line(&mut self, candidate: &Candidate<'_>, host: &str) -> Result<Option<Line>, Obstacle> {
        let (rule, none) = (candidate.rule, Processing::default());
        let (filters, processing) = (rule.filters(), rule.processing().unwrap_or(&none));
        let Some(matcher) = candidate.matcher else {
            return Ok(Some(Line { backends: self.backends(candidate)?, ..Line::default() }));
        };
        if matcher.path == Path::Fallback && processing.answer == Some(FixedAnswer::of(404)) {
            return Ok(None);
        }
        check_convertible(processing)?;
        let mut line = Line { matcher: paths::matcher(matcher)?, ..Line::default() };
        line.policy = self.policy(candidate, host)?;

        match (&rule.action, &processing.answer) {
            (Action::DirectResponse, _) => {
                return Err("some of its paths are closed".into());
            }
            (Action::Redirect(to), _) => line.filters.push(redirect::filter(to)),
            (_, Some(FixedAnswer { status, location: Some(location), .. })) => {
                line.filters.push(redirect::filter(&redirect::of_location(*status, location)?));
            }
            (_, Some(FixedAnswer { status: 403 | 404, .. })) => line.policy = Some(PolicySpec::admitting_nobody()),
            (_, Some(FixedAnswer { status, .. })) => return Err(format!("no filter can answer {status} itself")),
            (Action::Forward(_), None) => {
                line.backends = self.backends(candidate)?;
                let prefixes =
                    processing.uri.as_ref().map(|uri| paths::replaced_prefix(&matcher.path, uri)).transpose()?;
                let mut path = filters.path.clone();
                if let Some((old, new)) = prefixes {
                    line.matcher["path"] = json!({"type": "PathPrefix", "value": old});
                    path = (old != new).then(|| NewPath::Prefix(new.into()));
                }
                line.filters.extend(rewrite(filters, path)?);
                line.filters.extend(header_modifier("Request", &filters.request_headers, &processing.request_headers)?);
                line.filters.extend(processing.cors.as_ref().map(cors));
            }
        }
        line.filters.extend(header_modifier("Response", &filters.response_headers, &processing.response_headers)?);
        line.filters = line.filters.into_iter().map(without_nulls).collect();
        Ok(Some(Line { matcher: without_nulls(line.matcher), ..line }))
    }

    fn backends(&mut self, candidate: &Candidate<'_>) -> Result<Vec<(Key, u16, u32)>, Obstacle> {
        let each = candidate.rule.backends().iter().map(|backend| {
            let target =
                backend.target.as_ref().ok_or("the number of a named port is not known without its Service")?;
            let upstream = candidate.effective.upstream(target).filter(|_| candidate.matcher.is_some());
            let service = match upstream {
                Some(upstream) => self.services.speaking(
                    self.simulation,
                    (target, upstream),
                    &candidate.effective.route.origin.key,
                )?,
                None => target.service.clone(),
            };
            Ok((service, target.port, backend.weight))
        });
        each.collect()
    }
}

fn check_convertible(processing: &Processing) -> Result<(), Obstacle> {
    let Processing { client_certificate, hash_key, mirror, error_pages, replacements, .. } = processing;
    let parts = [
        (client_certificate.is_some(), "a Gateway asks for client certificates on a whole port, and not on one host"),
        (hash_key.is_some(), "a RoutePolicy hashes only a header or the client's address"),
        (mirror.is_some(), "a filter mirrors to a Service, and not to a URL"),
        (error_pages.is_some(), "no filter replaces error pages"),
        (!replacements.is_empty(), "no filter edits the backend's redirects or cookies"),
    ];
    parts.into_iter().find(|(is_used, _)| *is_used).map_or(Ok(()), |(_, why)| Err(why.into()))
}

fn rewrite(Filters { host, .. }: &Filters, path: Option<NewPath>) -> Result<Option<Json>, Obstacle> {
    if let Some(host) = host.as_deref().filter(|host| !crate::api::is_dns_name(host)) {
        return Err(format!("a filter can send a hostname as the Host header, and not {host}"));
    }
    let to = json!({"hostname": host, "path": path.as_ref().map(redirect::modifier)});
    Ok((host.is_some() || path.is_some()).then(|| json!({"type": "URLRewrite", "urlRewrite": to})))
}

/// `direction` is `Request` or `Response`.
fn header_modifier(
    direction: &str,
    plain: &Option<Headers>,
    others: &[HeaderChange],
) -> Result<Option<Json>, Obstacle> {
    const MAX_CHANGES: usize = 16;
    let Headers { mut set, mut add, mut remove } = plain.clone().unwrap_or_default();
    for HeaderChange { operation, name, value } in others {
        let is_added = add.iter().any(|(other, _)| **other == **name);
        let text = value.constant().filter(|_| name != "host" && !is_added);
        let text = text.ok_or_else(|| format!("no filter can work out the header {name}"))?;
        if *operation == HeaderOperation::Set {
            set.retain(|(other, _)| **other != **name);
            remove.retain(|other| **other != **name);
        }
        match (operation, text) {
            (HeaderOperation::Set, "") => remove.push(name[..].into()),
            (HeaderOperation::Set, _) => set.push((name[..].into(), text.into())),
            (_, "") => {}
            _ => add.push((name[..].into(), text.into())),
        }
    }
    let most = set.len().max(add.len()).max(remove.len());
    if most > MAX_CHANGES {
        return Err(format!("a filter changes at most {MAX_CHANGES} headers"));
    }
    let listed =
        |pairs: Vec<_>| Json::from_iter(pairs.into_iter().map(|(name, value)| json!({"name": name, "value": value})));
    let (kind, changes) =
        (format!("{direction}HeaderModifier"), json!({"set": listed(set), "add": listed(add), "remove": remove}));
    Ok((most > 0).then(|| json!({"type": kind, direction.to_lowercase() + "HeaderModifier": changes})))
}

fn cors(BlanketCors { origins, methods, headers, exposed, credentials, max_age }: &BlanketCors) -> Json {
    let list =
        |text: &str| {
            let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
            names.fold(Vec::new(), |all: Vec<String>, name| {
                if all.iter().any(|it| it == name) { all } else { [all, vec![name.into()]].concat() }
            })
        };
    let is_for_all = origins.iter().any(|origin| origin == "*");
    let cors = json!({
        "allowOrigins": if is_for_all { vec!["*".into()] } else { list(&origins.join(",")) },
        "allowMethods": list(&methods.to_ascii_uppercase()),
        "allowHeaders": list(headers),
        "exposeHeaders": exposed.as_deref().map(list),
        // nginx sends the star itself, for which browsers send no credentials. The filter names the origin instead.
        "allowCredentials": (*credentials && !is_for_all).then_some(true),
        "maxAge": max_age.max(&1),
    });
    json!({"type": "CORS", "cors": cors})
}
