//! What a snippet's directives do.

use ipnet::IpNet;

use super::syntax::{self, Directive};
use crate::api::{is_token, parse_range};
use crate::gateway::ir::{
    FixedAnswer, HeaderChange, HeaderOperation, Part, RequestPart, Template, Test, Transport, WEB_PORTS,
};
use crate::gateway::source::ingress_nginx::definitions::size;
use crate::gateway::source::ingress_nginx::pcre;
use crate::gateway::source::ingress_nginx::variables::{Variables, header_name};

/// The directives that change no answer that matters.
const SKIPPED: &str = "access_log chunked_transfer_encoding client_body_buffer_size client_header_buffer_size error_log \
                       grpc_buffer_size log_not_found proxy_buffer_size proxy_buffering proxy_buffers proxy_busy_buffers_size \
                       proxy_cache_bypass proxy_http_version proxy_max_temp_file_size proxy_request_buffering rewrite_log \
                       sendfile server_tokens tcp_nodelay tcp_nopush";
/// The request headers that ingress-nginx sets. A snippet's value is sent beside its own.
const SET_ALREADY: &str = "x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-proto x-forwarded-scheme x-real-ip x-request-id x-scheme";
/// Each exit becomes a rule for each path of its Ingress.
const MAX_EXITS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Server,
    Path,
    Subrequest,
}

#[derive(Clone, Default)]
pub struct Effects {
    /// The first whose tests a request passes decides what becomes of it.
    pub exits: Vec<Exit>,
    pub request_headers: Vec<HeaderChange>,
    pub response_headers: Vec<HeaderChange>,
    /// From `add_header`. A path that has any gets none of its server's.
    pub added_headers: Vec<HeaderChange>,
    /// The first that covers a client decides.
    pub addresses: Vec<AddressRule>,
    pub max_body: Option<u64>,
    /// A test of the method, and the address rules for the requests that pass it.
    pub other_methods: Option<(Test, Vec<AddressRule>)>,
    pub locations: Vec<Location>,
    pub variables: Variables,
}

#[derive(Clone, Default)]
pub struct Exit {
    pub tests: Vec<Test>,
    /// The transports on which it never applies.
    pub except_on: Vec<Transport>,
    /// The test whose groups its templates may use.
    pub groups: Option<Test>,
    pub to: ExitTo,
}

#[derive(Clone, Default)]
pub enum ExitTo {
    #[default]
    Backend,
    BackendWithUri(Template),
    Answer(FixedAnswer),
}

#[derive(Clone, Copy)]
pub struct AddressRule {
    pub allows: bool,
    /// `None` for all addresses.
    pub range: Option<IpNet>,
}

/// A `location` block that sends nothing to a backend.
#[derive(Clone)]
pub struct Location {
    pub kind: LocationKind,
    pub text: String,
    pub addresses: Vec<AddressRule>,
    pub answer: Option<FixedAnswer>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LocationKind {
    Exact,
    Prefix,
    /// A prefix that no regular expression can take requests from.
    FirmPrefix,
    Regex,
}

impl Effects {
    /// Adds a snippet's effects. An error completes a sentence about the snippet.
    pub fn followed_by(mut self, snippet: &str, context: Context) -> Result<Self, String> {
        for directive in syntax::parse(snippet)? {
            self.add(&directive, context).map_err(|why| format!("has {}, which {why}", directive.words[0]))?;
        }
        if self.exits.len() + self.locations.len() > MAX_EXITS {
            return Err(format!("has more than {MAX_EXITS} returns, rewrites and locations"));
        }
        Ok(self)
    }

    /// Removes a request header, unless the proxy sets that itself.
    pub fn remove_header(&mut self, name: &str) {
        let is_own =
            SET_ALREADY.split(' ').chain(["host", "connection", "upgrade"]).any(|own| own.eq_ignore_ascii_case(name));
        self.request_headers.extend(self.variables.header(HeaderOperation::Set, name, "").ok().filter(|_| !is_own));
    }

    fn add(&mut self, directive: &Directive, context: Context) -> Result<(), String> {
        use HeaderOperation::{Add, AddUnlessError, Set};
        let (words, variables) = (words(directive), &self.variables);
        let with_colon = |text: &&str| {
            let (name, value) = text.split_once(':').unwrap_or((text, ""));
            if name.starts_with('-') {
                Err("has an option".into())
            } else {
                variables.header(Set, name.trim(), value.trim())
            }
        };
        match (&words[..], &directive.block) {
            ([name, ..], None) if SKIPPED.split(' ').any(|skipped| skipped == *name) => {}
            // The proxy passes upgrades on by itself.
            (["proxy_set_header", name, _], None)
                if ["connection", "upgrade"].contains(&&*name.to_ascii_lowercase()) => {}
            (["proxy_set_header" | "grpc_set_header", name, value], None) => {
                let change = variables.header(Set, name, value)?;
                let is_doubled = context == Context::Path && SET_ALREADY.split(' ').any(|own| own == change.name);
                if context != Context::Server {
                    self.request_headers.push(HeaderChange { operation: if is_doubled { Add } else { Set }, ..change });
                }
            }
            (["set", name, value], None) if let Some(name) = name.strip_prefix('$') => {
                let is_builtin = Variables::default().template(&format!("${name}")).is_ok();
                let value = Some(variables.template(value)?).filter(|it| it.constant().is_some() && !is_builtin);
                self.variables.0.insert(name.into(), value.ok_or("sets no constant of its own")?);
            }
            _ if context == Context::Subrequest => return Err("is not translated there".into()),
            (["auth_request_set", name, value], None) if let Some(name) = name.strip_prefix('$') => {
                let header = header_name(value, "$upstream_http_").ok_or("reads no header of the answer")?;
                self.variables.0.insert(name.into(), Template::of([Part::AuthHeader(header)]));
            }
            (["more_set_input_headers" | "more_clear_input_headers", headers @ ..], None) => {
                self.request_headers.extend(headers.iter().map(with_colon).collect::<Result<Vec<_>, _>>()?)
            }
            (["more_set_headers" | "more_clear_headers", headers @ ..], None) => {
                self.response_headers.extend(headers.iter().map(with_colon).collect::<Result<Vec<_>, _>>()?)
            }
            (["proxy_hide_header" | "grpc_hide_header", name], None) => {
                self.response_headers.insert(0, variables.header(Set, name, "")?)
            }
            (["add_header", name, value], None) => {
                self.added_headers.push(variables.header(AddUnlessError, name, value)?)
            }
            (["add_header", name, value, "always"], None) => {
                self.added_headers.push(variables.header(Add, name, value)?)
            }
            (["client_max_body_size", bytes], None) => self.max_body = Some(size(bytes).ok_or("has no size")?),
            (["allow" | "deny", _], None) => self.addresses.push(address_rule(directive)?),
            (["return" | "rewrite", ..], None) => {
                self.exits.push(exit(directive, Exit::default(), context, variables)?)
            }
            (["if", condition @ ..], Some(block)) => {
                let tested = condition_of(condition)?;
                for inner in block {
                    let exit = exit(inner, tested.clone(), context, variables);
                    self.exits.push(exit.map_err(|why| format!("holds {}, which {why}", inner.words[0]))?);
                }
            }
            (["limit_except", methods @ ..], Some(block))
                if context == Context::Path && methods.iter().all(|it| is_token(it)) =>
            {
                let allowed =
                    methods.iter().map(|it| regex_syntax::escape(&it.to_ascii_uppercase()).replace("GET", "GET|HEAD"));
                let test =
                    Test::new(RequestPart::Method, format!("^(?:{})$", Vec::from_iter(allowed).join("|"))).negated();
                self.other_methods = Some((test, block.iter().map(address_rule).collect::<Result<_, _>>()?));
            }
            (["location", path @ ..], Some(block)) if context == Context::Server => {
                self.locations.push(location(path, block, variables)?)
            }
            _ => return Err("is not translated".into()),
        }
        Ok(())
    }
}

fn words(directive: &Directive) -> Vec<&str> {
    directive.words.iter().map(String::as_str).collect()
}

fn address_rule(directive: &Directive) -> Result<AddressRule, String> {
    match words(directive)[..] {
        [verb @ ("allow" | "deny"), text] => {
            let range =
                (text != "all").then(|| parse_range(text).ok_or(format!("has {text:?} for an address"))).transpose()?;
            Ok(AddressRule { allows: verb == "allow", range })
        }
        _ => Err(format!("holds {}", directive.words[0])),
    }
}

/// Adds a `return` or a `rewrite` to the condition in `exit`.
fn exit(directive: &Directive, mut exit: Exit, context: Context, variables: &Variables) -> Result<Exit, String> {
    let (pattern, target, flag) = match words(directive)[..] {
        ["return", ref arguments @ ..] => {
            return Ok(Exit { to: ExitTo::Answer(answer(arguments, variables)?), ..exit });
        }
        ["rewrite", pattern, target] => (pattern, target, ""),
        ["rewrite", pattern, target, flag] => (pattern, target, flag),
        _ => return Err("is not translated there".into()),
    };
    let tests = pcre::translate(pattern, &RequestPart::Path)?.tests(RequestPart::Path);
    exit.groups = tests.first().cloned();
    exit.tests.extend(tests);
    // A final question mark drops the request's query.
    let query = (!target.ends_with('?')).then(|| Part::Query(if target.contains('?') { "&" } else { "?" }.into()));
    let target = target.strip_suffix('?').unwrap_or(target);
    let redirect = |status| {
        Ok::<_, String>(FixedAnswer {
            location: Some(variables.location(target)?.then(query.clone())),
            ..FixedAnswer::of(status)
        })
    };
    exit.to = match flag {
        "permanent" => ExitTo::Answer(redirect(301)?),
        _ if flag == "redirect" || is_url(target) => ExitTo::Answer(redirect(302)?),
        "break" if context == Context::Path => ExitTo::BackendWithUri(variables.template(target)?.then(query)),
        _ if context == Context::Path => {
            return Err(format!("has the path chosen again for {pattern}; use break, redirect or permanent"));
        }
        _ => return Err(format!("has the path chosen again for {pattern}; use redirect or permanent")),
    };
    Ok(exit)
}

fn is_url(target: &str) -> bool {
    ["http://", "https://", "$scheme"].iter().any(|start| target.starts_with(start))
}

fn answer(arguments: &[&str], variables: &Variables) -> Result<FixedAnswer, String> {
    let (status, text) = match arguments {
        [url] if is_url(url) => ("302", Some(*url)),
        [status] => (*status, None),
        [status, text] => (*status, Some(*text)),
        _ => return Err("has no status".into()),
    };
    let answer = FixedAnswer::of(
        status.parse().ok().filter(|it| (200..600).contains(it)).ok_or("has no status from 200 to 599")?,
    );
    match text {
        Some(url) if [301, 302, 303, 307, 308].contains(&answer.status) => {
            Ok(FixedAnswer { location: Some(variables.location(url)?), ..answer })
        }
        // Envoy takes no larger body.
        Some(body) if body.contains('$') || body.len() > 4096 => {
            Err("has a body with a variable, or of more than 4 KiB".into())
        }
        body => Ok(FixedAnswer { body: body.filter(|it| !it.is_empty()).map(String::from), ..answer }),
    }
}

/// Reads the words between the parentheses of an `if`.
fn condition_of(words: &[&str]) -> Result<Exit, String> {
    let mut words = words.to_vec();
    words.first_mut().into_iter().for_each(|first| *first = first.strip_prefix('(').unwrap_or(first));
    words.last_mut().into_iter().for_each(|last| *last = last.strip_suffix(')').unwrap_or(last));
    words.retain(|word| !word.is_empty());
    let (variable, operator, operand) = match words[..] {
        [variable] => (variable, "!~", "^0?$"),
        // An empty operand has gone with the parentheses.
        [variable, operator] => (variable, operator, ""),
        [variable, operator, operand] => (variable, operator, operand),
        _ => return Err("has more than one test".into()),
    };
    let on = match variable {
        "$uri" | "$document_uri" => RequestPart::Path,
        "$request_uri" => RequestPart::Uri,
        "$request_method" => RequestPart::Method,
        "$scheme" | "$pass_access_scheme" => RequestPart::ForwardedScheme,
        "$host" => RequestPart::Header("host".into()),
        _ => RequestPart::Header(
            header_name(variable, "$http_")
                .ok_or(format!("tests {variable}, and not the path, host, method or a header"))?,
        ),
    };
    let mut pattern = match operator.trim_start_matches('!') {
        "=" if !operand.contains('$') => format!("^{}$", regex_syntax::escape(operand)),
        "~" => operand.into(),
        "~*" => format!("(?i){operand}"),
        _ => return Err(format!("has the test {operator} {operand}")),
    };
    if variable == "$host" {
        // The header can have capitals and a port, and the variable cannot.
        pattern =
            format!("(?i){}", pattern.strip_suffix('$').map_or(pattern.clone(), |start| format!(r"{start}(?::\d+)?$")));
    }
    let (mut tests, is_negated) = (pcre::translate(&pattern, &on)?.tests(on), operator.starts_with('!'));
    if is_negated && tests.len() > 1 {
        return Err("negates a regular expression that has a look-ahead".into());
    }
    tests[0].is_negated = is_negated;
    if variable == "$scheme" {
        let regex = regex_lite::Regex::new(&tests[0].pattern).map_err(|error| error.to_string())?;
        let fails = |transport: &Transport| regex.is_match(&format!("{transport:?}").to_lowercase()) == is_negated;
        return Ok(Exit {
            except_on: WEB_PORTS.map(|(_, it)| it).into_iter().filter(fails).collect(),
            ..Exit::default()
        });
    }
    Ok(Exit { groups: tests.first().cloned().filter(|_| !is_negated), tests, ..Exit::default() })
}

fn location(path: &[&str], block: &[Directive], variables: &Variables) -> Result<Location, String> {
    let (kind, text) = match *path {
        ["=", text] => (LocationKind::Exact, text.into()),
        ["^~", text] => (LocationKind::FirmPrefix, text.into()),
        ["~", text] => (LocationKind::Regex, text.into()),
        ["~*", text] => (LocationKind::Regex, format!("(?i){text}")),
        [text] if let Some(text) = text.strip_prefix("~*") => (LocationKind::Regex, format!("(?i){text}")),
        [text] if let Some(text) = text.strip_prefix('~') => (LocationKind::Regex, text.into()),
        [text] if let Some(text) = text.strip_prefix('=') => (LocationKind::Exact, text.into()),
        [text] => (LocationKind::Prefix, text.into()),
        _ => return Err("has no path".into()),
    };
    match kind {
        LocationKind::Regex => _ = pcre::translate(&text, &RequestPart::Path)?,
        _ if !text.starts_with('/') => return Err("has no path".into()),
        _ => {}
    }
    let mut location = Location { kind, text, addresses: Vec::new(), answer: None };
    for directive in block {
        match &words(directive)[..] {
            ["return", arguments @ ..] => _ = location.answer.get_or_insert(answer(arguments, variables)?),
            [name, ..] if SKIPPED.split(' ').any(|skipped| skipped == *name) => {}
            _ => location.addresses.push(address_rule(directive)?),
        }
    }
    Ok(location)
}
