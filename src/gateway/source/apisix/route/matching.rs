//! Translates an ApisixRoute's matches. An engine that takes APISIX extensions gets them as they are written, and any
//! other engine gets the IR's typed matches.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::api::apisix::route::{Expression, HttpMatch, Scope};
use crate::api::{is_range, non_empty};
use crate::gateway::ir::{Conditions, InvalidCondition, Match, Path, StringMatch, check_pcre};

const METHODS: [&str; 10] = ["GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "CONNECT", "TRACE", "PURGE"];

/// Returns a rule's hosts, its matches and its first validation error. An invalid condition is left out, so that the
/// remaining matches can still be used to answer requests with an error.
pub fn translate(source: Option<&HttpMatch>, takes_extensions: bool) -> (Vec<String>, Box<[Match]>, Option<String>) {
    let Some(source) = source.filter(|source| !source.paths.is_empty()) else {
        return (Vec::new(), Box::default(), Some("has no paths".into()));
    };
    let mut problem = None;
    let mut validated = |values: &Option<Vec<String>>, noun: &str, is_valid: fn(&str) -> bool| {
        let all = distinct(values.iter().flatten().cloned());
        let wrong = all.iter().find(|text| !is_valid(text)).map(|text| format!("has {text:?} for {noun}"));
        let all = if wrong.is_some() { Vec::new() } else { all };
        problem = problem.take().or(wrong);
        all
    };
    let methods = validated(&source.methods, "a method", |method| METHODS.contains(&method));
    let addresses = validated(&source.remote_addrs, "an address", is_range);
    let mut invalid = match source.remote_addrs.iter().flatten().all(|text| is_range(text)) {
        true => problem.as_ref().map(|_| InvalidCondition::Other),
        false => Some(InvalidCondition::Addresses),
    };
    let mut hosts = distinct(source.hosts.iter().flatten().map(|host| host.to_ascii_lowercase()));
    let wrong: Vec<_> = hosts.extract_if(.., |host| !is_host(host)).collect();
    problem = problem.or(wrong.first().map(|host| format!("has {host:?} for a host")));
    // An empty list of hosts would match every host, so a rule whose hosts are all invalid gets no matches.
    if hosts.is_empty() && !wrong.is_empty() {
        return (hosts, Box::default(), problem);
    }
    if hosts.contains(&"*".into()) {
        hosts.clear();
    }

    let function = non_empty(&source.filter_func).map(String::from);
    let mut conditions = Conditions { addresses, function, ..Conditions::default() };
    let (mut headers, mut query) = (Vec::new(), Vec::new());
    for expression in source.exprs.iter().flatten() {
        match (to_var(expression), to_typed_match(expression).filter(|_| !takes_extensions)) {
            (Err(why), _) => {
                problem = problem.or(Some(why));
                invalid = invalid.or(Some(InvalidCondition::Other));
            }
            (Ok(_), Some(typed)) if expression.subject.scope == Scope::Header => headers.push(typed),
            (Ok(_), Some(typed)) => query.push(typed),
            (Ok(var), None) => conditions.vars.push(var),
        }
    }

    let uris = distinct(source.paths.iter().map(|path| Box::from(&**path)));
    let methods = methods.into_iter().map(Box::from);
    let paths_and_methods: Vec<_> = if takes_extensions {
        conditions.methods = methods.collect();
        vec![(Path::Uris(uris.into()), None)]
    } else {
        let methods: Vec<_> = methods.map(Some).collect();
        let methods = if methods.is_empty() { &[None][..] } else { &methods };
        uris.iter().flat_map(|uri| methods.iter().map(|method| (path(uri), method.clone()))).collect()
    };
    let conditions = Conditions { invalid, ..conditions }.boxed();
    let matcher = |(path, method)| Match {
        path,
        method,
        headers: headers.clone().into(),
        query: query.clone().into(),
        conditions: conditions.clone(),
        tests: Box::default(),
    };
    (hosts, paths_and_methods.into_iter().map(matcher).collect(), problem)
}

/// Removes repeated items, and keeps the order of the rest.
fn distinct<T: Clone + Ord>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = BTreeSet::new();
    all.filter(|item| seen.insert(item.clone())).collect()
}

/// A wildcard must stand for whole labels. `*shop.test` would take hosts from whoever owns `*.test`.
fn is_host(text: &str) -> bool {
    let name = if text == "*" { "" } else { text.strip_prefix("*.").unwrap_or(text) };
    !text.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c))
}

fn path(uri: &str) -> Path {
    if !uri.trim_end_matches('*').contains('*') {
        return Path::of_uri(uri);
    }
    Path::Regex(format!("^{}$", uri.split('*').map(regex_syntax::escape).collect::<Vec<_>>().join(".*")).into())
}

/// Converts an expression to an entry of an APISIX route's `vars`.
fn to_var(Expression { subject, op, value, set }: &Expression) -> Result<Value, String> {
    let variable = match (subject.scope, non_empty(&subject.name)) {
        (Scope::Path, _) => "uri".into(),
        (scope, None) => return Err(format!("has an expression on a {scope:?} with no name")),
        (Scope::Header, Some(name)) => format!("http_{}", name.to_ascii_lowercase().replace('-', "_")),
        (Scope::Query, Some(name)) => format!("arg_{name}"),
        (Scope::Cookie, Some(name)) => format!("cookie_{name}"),
        (Scope::Body, Some(name)) => format!("post_arg.{name}"),
        (Scope::Variable, Some(name)) => name.into(),
    };
    let operators: &[&str] = match op.as_str() {
        "Equal" => &["=="],
        "NotEqual" => &["~="],
        "GreaterThan" => &[">"],
        "GreaterThanEqual" => &[">="],
        "LessThan" => &["<"],
        "LessThanEqual" => &["<="],
        "In" => &["in"],
        "NotIn" => &["!", "in"],
        "RegexMatch" => &["~~"],
        "RegexNotMatch" => &["!", "~~"],
        "RegexMatchCaseInsensitive" => &["~*"],
        "RegexNotMatchCaseInsensitive" => &["!", "~*"],
        _ => return Err(format!("has the unknown operator {op:?}")),
    };
    let operand = match (operators.contains(&"in"), set, value) {
        (true, Some(set), _) => json!(set),
        (true, None, _) => return Err(format!("has {op} with no set")),
        (false, _, Some(pattern)) if op.starts_with("Regex") => check_pcre(pattern).map(|()| json!(pattern))?,
        (false, _, Some(value)) => json!(value),
        (false, _, None) => return Err(format!("has {op} with no value")),
    };
    Ok([json!(variable)].into_iter().chain(operators.iter().map(|operator| json!(operator))).chain([operand]).collect())
}

/// Converts an expression to a header or query parameter match, which every engine supports. Returns `None` if the
/// expression has no such equivalent.
fn to_typed_match(Expression { subject, op, value, .. }: &Expression) -> Option<(Box<str>, StringMatch)> {
    let name = match subject.scope {
        Scope::Header => subject.name.as_ref()?.to_ascii_lowercase(),
        Scope::Query => subject.name.clone()?,
        _ => return None,
    };
    match (op.as_str(), value.as_deref()?.into()) {
        ("Equal", value) => Some((name.into(), StringMatch::Exact(value))),
        ("RegexMatch", pattern) => Some((name.into(), StringMatch::Regex(pattern))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mut source: Value) -> (Box<[Match]>, Option<String>) {
        source["paths"] = json!(["/a"]);
        let (_, matches, problem) = translate(Some(&serde_json::from_value(source).unwrap()), true);
        (matches, problem)
    }

    #[test]
    fn every_scope_and_operator_translates_to_an_apisix_var() {
        for (scope, op, expected) in [
            ("Header", "Equal", json!(["http_x_a", "==", "1"])),
            ("Query", "NotEqual", json!(["arg_X-A", "~=", "1"])),
            ("Cookie", "GreaterThan", json!(["cookie_X-A", ">", "1"])),
            ("Path", "GreaterThanEqual", json!(["uri", ">=", "1"])),
            ("Variable", "LessThan", json!(["X-A", "<", "1"])),
            ("Body", "LessThanEqual", json!(["post_arg.X-A", "<=", "1"])),
            ("Path", "In", json!(["uri", "in", ["2"]])),
            ("Path", "NotIn", json!(["uri", "!", "in", ["2"]])),
            ("Path", "RegexMatch", json!(["uri", "~~", "1"])),
            ("Path", "RegexNotMatch", json!(["uri", "!", "~~", "1"])),
            ("Path", "RegexMatchCaseInsensitive", json!(["uri", "~*", "1"])),
            ("Path", "RegexNotMatchCaseInsensitive", json!(["uri", "!", "~*", "1"])),
        ] {
            let expression = json!({"subject": {"scope": scope, "name": "X-A"}, "op": op, "value": "1", "set": ["2"]});
            let (matches, problem) = read(json!({"exprs": [expression]}));
            assert_eq!((&matches[0].conditions().vars[..], problem), (&[expected][..], None));
        }
    }

    #[test]
    fn an_invalid_condition_is_reported_and_left_out() {
        let expression =
            |op, value: Value| json!({"exprs": [{"subject": {"scope": "Path"}, "op": op, "value": value}]});
        for (source, mention) in [
            (expression("Equals", json!("a")), "Equals"),
            (expression("Equal", Value::Null), "no value"),
            (expression("In", json!("a")), "no set"),
            (expression("RegexMatch", json!("(a")), "(a"),
            (json!({"remoteAddrs": ["10.0.0.0/8", ":/8"]}), ":/8"),
            (json!({"remoteAddrs": ["10.0.0.0/33"]}), "/33"),
            (json!({"remoteAddrs": ["::1/+8"]}), "+8"),
            (json!({"methods": ["get"]}), "get"),
            (json!({"hosts": ["a.test", "a b"]}), "a b"),
            (json!({"hosts": ["a.test", "*b.test"]}), "*b.test"),
        ] {
            let (matches, problem) = read(source);
            assert!(problem.is_some_and(|problem| problem.contains(mention)), "{mention}");
            assert_eq!(
                Conditions { invalid: None, ..matches[0].conditions().clone() },
                Conditions::default(),
                "{mention}"
            );
        }
    }
}
