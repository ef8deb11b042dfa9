//! Translates one Ingress to a route, with a rule for each way in which a request can leave one of its paths.

use std::collections::BTreeMap;

use troupe_actors::{Key, Needs, Object, Resource, View};

use super::backend::{Share, first_port, header_pattern};
use super::class::{NginxClass, SEMANTICS};
use super::forwarding::error_headers;
use super::host::Host;
use super::ingress::{NginxIngress, Terms, rewrite_target};
use super::location::{Location, priority};
use super::pcre;
use super::snippet::{AddressRule, Context, Effects, Exit, ExitTo, could_restrict};
use super::translator::{Translator, unsupported};
use super::variables::Variables;
use crate::api::core::{ConfigMap, Secret};
use crate::api::ingress::{Ingress, ServiceBackend};
use crate::api::{Problem, Reason, is_hostname};
use crate::gateway::ir::{
    AccessPolicy, Action, Binding, Filters, FixedAnswer, Frontend, HeaderChange, HeaderOperation, Headers,
    InlineSettings, Match, NewPath, Part, Path, Processing, Protocol, Redirect, RequestPart, RouteProtocol, Rule,
    RuleHosts, Semantics, ServicePort, Template, Test, Transport, Tuning, decoded,
};
use crate::gateway::resolve::backend;
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::source::translation::TranslatedRules;
use crate::gateway::source::translator::RouteTranslator;

pub struct Translated {
    pub translation: TranslatedRules,
    pub semantics: Semantics,
    pub inline: Option<Box<InlineSettings>>,
    pub frontend: Frontend,
    pub problems: Vec<Problem>,
}

/// Declares what [`translate`] reads, besides what a [`RouteTranslator`] does.
pub fn needs(needs: &mut Needs<'_>) {
    backend::needs_endpoints(needs.watch::<Secret>().watch::<ConfigMap>());
    needs.read::<NginxClass>().read::<NginxIngress>().index(&NginxIngress::BY_TERM);
}

/// `certificates_id` is the key under which the problems with its certificates are published.
pub fn translate<'a>(
    view: &'a View<'a>,
    (ingress, read): (&'a Object<Ingress>, &'a NginxIngress),
    (class, data_plane): (&'a NginxClass, &DataPlaneRef),
    certificates_id: &Key,
) -> Translated {
    let (annotations, capabilities) = (&read.annotations, data_plane.capabilities());
    let mut translator = Translator {
        view,
        ingress,
        values: &annotations.values,
        class,
        config: &class.config,
        terms: Terms { view, class: read.class.name(), namespace: ingress.key.namespace() },
        can_process: capabilities.processing,
        rules: Vec::new(),
        policies: Vec::new(),
        granted: Vec::new(),
        problems: annotations.problems.clone(),
    };
    if !capabilities.processing {
        let lacking = "limits on bodies, time-outs, retries and forwarded headers";
        translator.differs(format!(
            "{} has none of nginx's {lacking}, and lets a request go on to a wider host",
            data_plane.engine
        ));
    }

    let (mut hosts, mut backend_protocol) = (Vec::new(), None);
    if translator.values.flag("canary", false) {
        translator.check_canary(read);
    } else {
        let credentials = annotations.closed.clone().map_or(Ok(()), Err).and_then(|()| {
            backend_protocol = Some(translator.backend_protocol()?);
            translator.credentials()
        });
        for name in ingress.hosts() {
            let host = translator.host(name);
            translator.add_host(&host, &credentials, capabilities.tls_passthrough);
            let other_spelling = translator.add_www_redirect(&host);
            hosts.push((host, other_spelling));
        }
        if let Some(backend) = ingress.spec.default_backend.as_ref().filter(|_| ingress.spec.rules.is_empty()) {
            let (host, location) =
                (Host { is_regex: false, ..translator.host("") }, Location::new(Path::Fallback, priority::CATCH_ALL));
            translator.add_path(
                &host,
                &IngressPath { location, text: None, backend: backend.service.as_ref() },
                &credentials,
            );
        }
    }

    let frontend = translator.frontend(&data_plane.key, certificates_id, &hosts);
    let Translator { rules, policies, mut granted, problems, .. } = translator;
    granted.sort();
    granted.dedup();
    let mut translation = RouteTranslator::new(view, Ingress::KIND, &ingress.key).finish(rules);
    translation.validation_error = read.dropped().map(|why| format!("{why}. ingress-nginx leaves out such an Ingress"));
    translation.required_policies = ingress.metadata.required_policies(ingress.key.namespace());
    let needs_grpc = !capabilities.h2c && backend_protocol.as_ref().is_some_and(|it| it.protocol == Protocol::H2c);
    let semantics =
        Semantics { protocol: if needs_grpc { RouteProtocol::Grpc } else { RouteProtocol::Http }, ..SEMANTICS };
    let inline = Some(InlineSettings { policies, granted, backend_protocol, is_default: false }.into());
    Translated { translation, semantics, inline, frontend, problems }
}

/// A path of an Ingress, or what one of its hosts leaves unmatched.
struct IngressPath<'a> {
    location: Location,
    /// `None` for the default backend of unknown hosts, which is neither redirected nor rewritten.
    text: Option<&'a str>,
    /// `None` for the class's default backend.
    backend: Option<&'a ServiceBackend>,
}

/// A rule before it is given its bindings.
#[derive(Clone)]
struct Draft {
    matcher: Match,
    action: Action,
    processing: Processing,
    policy: Option<Box<str>>,
}

impl Draft {
    fn new(location: &Location, processing: &Processing) -> Self {
        Self {
            matcher: location.matcher.clone(),
            action: Action::Forward(Box::default()),
            processing: processing.clone(),
            policy: None,
        }
    }

    fn testing(mut self, tests: impl IntoIterator<Item = Test>) -> Self {
        self.matcher.tests = self.matcher.tests.into_iter().chain(tests).collect();
        self
    }

    fn answering(mut self, answer: FixedAnswer) -> Self {
        self.processing.answer = Some(answer);
        self
    }

    fn redirecting(self, redirect: Redirect) -> Self {
        Self { action: Action::Redirect(redirect.into()), ..self }
    }
}

impl<'a> Translator<'a> {
    fn check_canary(&mut self, read: &NginxIngress) {
        if read.canaries.len() < self.ingress.paths().count() {
            let why =
                "A canary gets traffic only for a path that another Ingress has, with the same host, text and type";
            self.note(Problem::new(Reason::IgnoredAnnotation, why));
        }
        if self.values.text("canary-by-header-pattern").is_some_and(|text| header_pattern(text).is_none()) {
            self.note(unsupported("canary-by-header-pattern", "its regular expression is invalid, or looks ahead"));
        }
    }

    fn add_host(&mut self, host: &Host<'a>, credentials: &Result<Vec<AccessPolicy>, Problem>, can_pass_through: bool) {
        self.add_server_rules(host);
        let mut has_root = false;
        for (_, entry) in self.ingress.paths().filter(|(name, _)| *name == host.name) {
            let (text, is_exact) =
                (if entry.path.is_empty() { "/" } else { &*entry.path }, &*entry.path_type == "Exact");
            let Some(backend) = entry.backend.service.as_ref() else {
                self.note(Problem::new(
                    Reason::IgnoredAnnotation,
                    format!("The path {text} has no Service, so it is skipped"),
                ));
                continue;
            };
            let location = match host.is_regex.then(|| Location::regex(text)) {
                None => Location::plain(text, is_exact),
                Some(Ok(location)) => location,
                Some(Err(why)) => {
                    self.leave_out(host, text, &why, credentials);
                    continue;
                }
            };
            has_root |= location.matcher.takes_every_request();
            let exact_part = location.exact_part().filter(|_| host.has_regex_locations);
            for location in [location].into_iter().chain(exact_part) {
                self.add_path(host, &IngressPath { location, text: Some(text), backend: Some(backend) }, credentials);
            }
            if let Some(location) = Location::without_final_slash(text).filter(|_| !host.is_regex) {
                let redirect = Redirect {
                    status: 301,
                    https: None,
                    host: None,
                    port: None,
                    path: Some(NewPath::Whole(text.into())),
                };
                self.add_everywhere(
                    host,
                    location.priority,
                    Draft::new(&location, &Processing::default()).redirecting(redirect),
                );
            }
            if text == "/" && self.values.flag("ssl-passthrough", false) {
                self.add_passthrough(host, backend, can_pass_through);
            }
        }
        let backend = self.ingress.spec.default_backend.as_ref().and_then(|it| it.service.as_ref());
        if !has_root
            && !host.name.is_empty()
            && (self.can_process || backend.is_some() || self.class.default_backend.is_some())
        {
            let location = Location::new(Path::Fallback, priority::UNMATCHED);
            self.add_path(host, &IngressPath { location, text: Some("/"), backend }, credentials);
        }
    }

    /// Leaves out a path whose regular expression cannot be matched. If it has access control, its requests are refused.
    fn leave_out(&mut self, host: &Host<'_>, text: &str, why: &str, credentials: &Result<Vec<AccessPolicy>, Problem>) {
        let problem = unsupported(
            &format!("The path {text}"),
            format!("as a regular expression it {why}. List the paths that it stands for"),
        );
        let has_snippet = self.values.text("configuration-snippet").is_some_and(could_restrict);
        match has_snippet || !credentials.as_ref().is_ok_and(Vec::is_empty) || !self.addresses(&[], &[]).is_empty() {
            true => self.close(host, &Location::around(text), 503, problem),
            false => self.note(problem),
        }
    }

    fn close(&mut self, host: &Host<'_>, location: &Location, status: u16, problem: Problem) {
        self.note(Problem { message: format!("{}. Its paths are closed", problem.message), ..problem });
        let draft = Draft::new(location, &Processing::default());
        let draft = if status == 503 {
            Draft { action: Action::DirectResponse, ..draft }
        } else {
            draft.answering(FixedAnswer::of(status))
        };
        self.add_everywhere(host, location.priority, draft);
    }

    /// The rules that belong to no path: a server snippet's, and `app-root`.
    fn add_server_rules(&mut self, host: &Host<'a>) {
        let headers = [&host.server.response_headers[..], &host.server.added_headers].concat();
        let client_certificate = host.client_certificate.as_ref().map(|(check, _)| check.clone());
        let common = Processing { response_headers: headers, client_certificate, ..Processing::default() };
        for exit in &host.server.exits {
            let ExitTo::Answer(answer) = &exit.to else { continue };
            let location = Location::new(Path::Prefix("".into()), priority::SERVER);
            let processing = Processing { groups: exit.groups.clone(), ..common.clone() };
            let draft = Draft::new(&location, &processing).testing(exit.tests.clone()).answering(answer.clone());
            for bindings in host.bindings().iter().filter(|it| !exit.except_on.contains(&it[0].transport)) {
                self.add(bindings, location.priority, draft.clone());
            }
        }
        if let Some(path) = self.values.text("app-root").filter(|path| path.starts_with('/')) {
            let target = Variables::default().template(&format!("$scheme://$http_host{path}"));
            let location = Location::new(Path::Exact("/".into()), priority::APP_ROOT);
            if let Some(target) = self.or_note(target.map_err(|why| unsupported("app-root", format!("it {why}")))) {
                let draft = Draft::new(&location, &common)
                    .answering(FixedAnswer { location: Some(target), ..FixedAnswer::of(302) });
                self.add_everywhere(host, location.priority, draft);
            }
        }
        for (position, block) in host.server.locations.iter().enumerate() {
            let Some(location) = Location::of_snippet(block.kind, &block.text, position, host.is_regex) else {
                continue;
            };
            let groups = if let Path::Regex(pattern) = &location.matcher.path {
                Some(Test::new(RequestPart::Path, &**pattern))
            } else {
                None
            };
            let draft = Draft::new(&location, &Processing { groups, ..common.clone() });
            let draft = match (&block.answer, &block.addresses[..]) {
                (Some(answer), _) => draft.answering(answer.clone()),
                (None, [AddressRule { allows: false, range: None }, ..]) => draft.answering(FixedAnswer::of(403)),
                // nginx would look for a file, and find none.
                (None, addresses) => Draft {
                    policy: Some(self.policy(addresses, &[], &Tuning::default())),
                    ..draft.answering(FixedAnswer::of(404))
                },
            };
            self.add_everywhere(host, location.priority, draft);
        }
    }

    /// Redirects the host's other spelling to it, and returns that spelling.
    fn add_www_redirect(&mut self, host: &Host<'_>) -> Option<String> {
        let other = host.name.strip_prefix("www.").map_or_else(|| format!("www.{}", host.name), String::from);
        if !self.values.flag("from-to-www-redirect", false) || !is_hostname(&other) || self.has(&other, "rules") {
            return None;
        }
        let redirect = Redirect {
            status: self.config.redirect_status(),
            https: None,
            host: Some(host.name.into()),
            port: None,
            path: None,
        };
        let (location, processing) =
            (Location::plain("/", false), Processing { drops_final_slash: self.can_process, ..Processing::default() });
        for binding in RuleHosts::web("", &[&other]).bindings {
            self.add(&[binding], location.priority, Draft::new(&location, &processing).redirecting(redirect.clone()));
        }
        Some(other)
    }

    fn add_passthrough(&mut self, host: &Host<'_>, backend: &ServiceBackend, is_possible: bool) {
        if !self.class.flags.enable_ssl_passthrough || host.name.is_empty() {
            return self.note(Problem::new(
                Reason::IgnoredAnnotation,
                "ssl-passthrough has no effect without a host and enableSSLPassthrough",
            ));
        } else if !is_possible {
            return self.note(unsupported("ssl-passthrough", "the engine cannot pass TLS through"));
        }
        let binding = Binding { hostname: Some(host.name.into()), port: 443, transport: Transport::Passthrough };
        let hosts = RuleHosts {
            name: format!("{} (tls://{})", self.rules.len(), host.name).into(),
            bindings: [binding].into(),
        };
        let action = Action::Forward(Share::whole(self.target(backend)).backends);
        self.rules.push(Rule { hosts: Some(hosts.into()), ..Rule::new(Box::default(), action) });
    }

    fn add_path(&mut self, host: &Host<'a>, path: &IngressPath<'a>, credentials: &Result<Vec<AccessPolicy>, Problem>) {
        let is_exempt = path.text.is_some_and(|text| self.config.exempts("no-auth-locations", text));
        let prepared = match (&host.closed, credentials) {
            // A certificate can still be issued for an Ingress that is closed.
            _ if is_exempt
                && (host.closed.is_some() || credentials.is_err())
                && path.text.is_some_and(|it| it.starts_with("/.well-known/acme-challenge/")) =>
            {
                self.prepare(host, path).map(|prepared| (prepared, &[][..])).map_err(|problem| (503, problem))
            }
            (Some(closed), _) => Err(closed.clone()),
            (None, Err(problem)) => Err((503, problem.clone())),
            (None, Ok(all)) => self
                .prepare(host, path)
                .map(|it| (it, if is_exempt { &[] } else { &all[..] }))
                .map_err(|problem| (503, problem)),
        };
        let ((common, snippet), credentials) = match prepared {
            Ok(prepared) => prepared,
            Err((status, problem)) => return self.close(host, &path.location, status, problem),
        };

        let exits = self.exits(path, &snippet);
        for bindings in host.bindings() {
            let transport = bindings[0].transport;
            for exit in exits.iter().filter(|exit| !exit.except_on.contains(&transport)) {
                let processing = Processing { groups: exit.groups.clone(), ..common.clone() };
                let draft = Draft::new(&path.location, &processing).testing(exit.tests.clone());
                let drafts = match &exit.to {
                    ExitTo::Answer(answer) => vec![draft.answering(answer.clone())],
                    _ => {
                        let redirect = self.https_redirect(host, path, transport, &draft);
                        let is_final = redirect.as_ref().is_some_and(|it| it.matcher == draft.matcher);
                        let forwarded = (!is_final)
                            .then(|| self.forward(host, path, (draft, &exit.to, transport), &snippet, credentials));
                        redirect.into_iter().chain(forwarded.into_iter().flatten()).collect()
                    }
                };
                drafts.into_iter().for_each(|draft| self.add(&bindings, path.location.priority, draft));
                if exit.tests.is_empty() {
                    break;
                }
            }
        }
    }

    /// What happens to all of a path's requests, and the effects of its snippets.
    fn prepare(&mut self, host: &Host<'_>, path: &IngressPath<'_>) -> Result<(Processing, Effects), Problem> {
        let mut variables = Variables::of(self.key(), path.backend);
        variables.0.extend(host.server.variables.0.clone());
        let snippets = [
            ("configuration-snippet", self.values.text("configuration-snippet")),
            ("The ConfigMap's location-snippet", self.config.text("location-snippet")),
        ];
        let snippet = self.snippets(snippets, Context::Path, variables)?;

        let mut common = self.for_all_answers(&snippet.variables)?;
        // The cookie of an authorization service is added in the same way, and so hides the server's too.
        let has_own = !snippet.added_headers.is_empty() || self.values.text("auth-url").is_some();
        let added = if has_own { &snippet.added_headers } else { &host.server.added_headers };
        common
            .response_headers
            .extend([&host.server.response_headers, &snippet.response_headers, added].into_iter().flatten().cloned());
        common.client_certificate = host.client_certificate.as_ref().map(|(check, _)| check.clone());
        common.error_pages = self.error_pages(&snippet.variables);
        Ok((common, snippet))
    }

    /// The ways out of a path, in nginx's order. The last has no tests.
    fn exits(&mut self, path: &IngressPath<'_>, snippet: &Effects) -> Vec<Exit> {
        let last = path.text.map(|text| self.last_exit(text, &snippet.variables)).and_then(|exit| self.or_note(exit));
        snippet.exits.iter().cloned().chain([last.unwrap_or_default()]).collect()
    }

    /// The way out that a redirect annotation or `rewrite-target` gives.
    fn last_exit(&self, path: &str, variables: &Variables) -> Result<Exit, Problem> {
        let redirect =
            |status, location| ExitTo::Answer(FixedAnswer { location: Some(location), ..FixedAnswer::of(status) });
        for (name, usual, highest) in [("temporal-redirect", 302, 307), ("permanent-redirect", 301, 308)] {
            let Some(url) = self.values.text(name) else { continue };
            let status =
                self.values.number(&format!("{name}-code")).filter(|it| (300..=highest).contains(it)).unwrap_or(usual);
            let location = variables.location(url).map_err(|why| unsupported(name, format!("it {why}")))?;
            return Ok(Exit { to: redirect(status, location), ..Exit::default() });
        }
        let Some(target) = rewrite_target(self.values, path) else { return Ok(Exit::default()) };
        let query = (!target.ends_with('?')).then(|| Part::Query(if target.contains('?') { "&" } else { "?" }.into()));
        let uri = variables.template(target.strip_suffix('?').unwrap_or(target));
        let uri = uri.map_err(|why| unsupported("rewrite-target", format!("it {why}")))?.then(query);
        let groups = pcre::of_path(path).ok().map(|regex| Test::new(RequestPart::Path, regex.pattern));
        let is_url = ["http://", "https://", "$scheme"].iter().any(|start| target.starts_with(start));
        Ok(Exit {
            groups,
            to: if is_url { redirect(302, uri) } else { ExitTo::BackendWithUri(uri) },
            ..Exit::default()
        })
    }

    /// The rule that sends those of a draft's requests to HTTPS that have come without it.
    fn https_redirect(
        &self,
        host: &Host<'_>,
        path: &IngressPath<'_>,
        transport: Transport,
        draft: &Draft,
    ) -> Option<Draft> {
        let (values, config) = (self.values, self.config);
        let is_wanted = values.flag("force-ssl-redirect", false) || host.has_tls && values.flag("ssl-redirect", true);
        path.text.filter(|text| is_wanted && !config.exempts("no-tls-redirect-locations", text))?;
        let trusts_headers = config.flag("use-forwarded-headers", false);
        (transport == Transport::Http || trusts_headers).then_some(())?;
        let tests = [
            trusts_headers.then(|| Test::new(RequestPart::ForwardedScheme, "^http(?:,|$)")),
            // A load balancer that ends TLS tells which of its ports it was.
            (transport == Transport::Http && config.flag("use-proxy-protocol", false))
                .then(|| Test::new(RequestPart::Port, "^443$").negated()),
        ];
        let redirect =
            Redirect { status: config.redirect_status(), https: Some(true), host: None, port: None, path: None };
        let mut draft = draft.clone().testing(tests.into_iter().flatten()).redirecting(redirect);
        draft.processing.drops_final_slash = self.can_process && !values.flag("preserve-trailing-slash", false);
        Some(draft)
    }

    /// The rules that send a draft's requests to the path's backends.
    fn forward(
        &mut self,
        host: &Host<'_>,
        path: &IngressPath<'_>,
        (mut draft, to, transport): (Draft, &ExitTo, Transport),
        snippet: &Effects,
        credentials: &[AccessPolicy],
    ) -> Vec<Draft> {
        let (variables, processing) = (&snippet.variables, &mut draft.processing);
        self.add_forwarding(processing, variables);
        if let ExitTo::BackendWithUri(uri) = to {
            processing.uri = Some(uri.clone());
            let prefix =
                self.values.text("x-forwarded-prefix").filter(|_| self.values.text("rewrite-target").is_some());
            processing.request_headers.extend(self.headers(
                "x-forwarded-prefix",
                prefix.map(|it| ("x-forwarded-prefix", it)).into_iter(),
                variables,
            ));
        }
        processing.request_headers.extend(host.server.request_headers.iter().chain(&snippet.request_headers).cloned());

        let mut tuning = self.tuning(snippet.max_body);
        let shares = match (path.backend, self.class.default_backend.clone()) {
            (Some(backend), _) => {
                tuning.session_affinity =
                    match (self.of_port(backend, "affinity"), self.of_port(backend, "upstream-hash-by")) {
                        (Some(values), _) => Some(self.cookie_affinity(
                            values,
                            path.text.unwrap_or("/"),
                            transport == Transport::Https,
                            processing,
                        )),
                        (None, values) => values
                            .and_then(|it| self.hash_affinity(it.text("upstream-hash-by")?, variables, processing)),
                    };
                let target = self.target(backend);
                match self.stand_in(target.as_ref()) {
                    Some(stand_in) => {
                        processing.request_headers.extend(error_headers(variables).chain(variables.header(
                            HeaderOperation::Set,
                            "x-code",
                            "503",
                        )));
                        vec![Share::whole(Some(stand_in))]
                    }
                    None => self.shares(host.name, backend, target),
                }
            }
            (None, Some(target)) => {
                self.granted.push(target.service.clone());
                vec![Share::whole(Some(target))]
            }
            (None, None) => {
                *processing = Processing {
                    answer: Some(FixedAnswer::of(404)),
                    connection: None,
                    uri: None,
                    mirror: None,
                    ..processing.clone()
                };
                vec![Share { header: None, backends: Box::default() }]
            }
        };

        let limited = snippet.other_methods.iter().map(|(test, addresses)| (Some(test.clone()), addresses.clone()));
        let (usual, mut drafts) = (self.addresses(&snippet.addresses, &host.server.addresses), Vec::new());
        for (test, addresses) in limited.chain([(None, usual)]) {
            let policy = Some(self.policy(&addresses, credentials, &tuning));
            drafts.extend(shares.iter().map(|Share { header, backends }| {
                let mut draft = Draft {
                    action: Action::Forward(backends.clone()),
                    policy: policy.clone(),
                    ..draft.clone().testing(test.clone())
                };
                draft.matcher.headers = header.iter().cloned().collect();
                draft
            }));
        }
        drafts
    }

    /// The Service in `default-backend`, while it has pods and the path's own backend has none.
    fn stand_in(&mut self, target: Option<&ServicePort>) -> Option<ServicePort> {
        let name =
            self.values.text("default-backend").filter(|_| !target.is_some_and(|target| self.has_pods(target)))?;
        self.or_note(first_port(self.view, self.key().sibling(name))).filter(|stand_in| self.has_pods(stand_in))
    }

    fn add_everywhere(&mut self, host: &Host<'_>, priority: i64, draft: Draft) {
        host.bindings().iter().for_each(|bindings| self.add(bindings, priority, draft.clone()));
    }

    /// Adds a rule on bindings of one transport. Whatever Gateway API's filters can say is said with those.
    fn add(&mut self, bindings: &[Binding], priority: i64, Draft { matcher, action, mut processing, policy }: Draft) {
        let is_https = bindings[0].transport == Transport::Https;
        let hsts = self
            .config
            .hsts()
            .filter(|_| is_https && action != Action::DirectResponse)
            .map(|value| Template::text(&value));
        let hsts = hsts.map(|value| HeaderChange {
            operation: HeaderOperation::Set,
            name: "strict-transport-security".into(),
            value,
        });
        processing.response_headers.splice(..0, hsts);

        let has_constant_host = |change: &mut HeaderChange| {
            change.name == "host" && change.value.constant().is_some_and(|it| !it.is_empty())
        };
        let host = processing
            .request_headers
            .extract_if(.., has_constant_host)
            .last()
            .map(|change| change.value.to_string().into());
        let is_whole = |uri: &mut Template| matches!(&uri.0[..], [Part::Text(path), Part::Query(_)] if path.starts_with('/') && !path.contains('?'));
        let path = processing.uri.take_if(is_whole).map(|uri| NewPath::Whole(decoded(&uri.to_string()).into()));
        let [request_headers, response_headers] =
            [&mut processing.request_headers, &mut processing.response_headers].map(take_constants);
        let changes = processing.request_headers.iter().chain(&processing.response_headers).map(|change| &change.value);
        let mut templates = changes.chain(&processing.uri).chain(processing.answer.iter().flat_map(|it| &it.location));
        if !templates.any(Template::has_groups) {
            processing.groups = None;
        }
        // The proxy needs its processing also to give a backend, or a redirect, the path as the client wrote it.
        let is_needed = processing != Processing::default() || self.can_process && action != Action::DirectResponse;
        let processing = is_needed.then(|| processing.into());

        let scheme = if is_https { "https" } else { "http" };
        let name = format!(
            "{} ({scheme}://{}{})",
            self.rules.len(),
            bindings[0].hostname.as_deref().unwrap_or("*"),
            matcher.path
        );
        self.rules.push(Rule {
            filters: Filters { request_headers, response_headers, host, path, processing, ..Filters::default() }
                .boxed(),
            hosts: Some(RuleHosts { name: name.into(), bindings: bindings.into() }.into()),
            priority: Some(priority),
            name: policy,
            ..Rule::new([matcher].into(), action)
        });
    }
}

/// Takes the changes that are the same for every request and status, and are the only ones to their header.
fn take_constants(changes: &mut Vec<HeaderChange>) -> Option<Headers> {
    let (mut counts, mut headers) = (BTreeMap::<String, usize>::new(), Headers::default());
    changes.iter().for_each(|change| *counts.entry(change.name.clone()).or_default() += 1);
    changes.retain(|HeaderChange { operation, name, value }| {
        match (operation, value.constant().filter(|_| counts[name] == 1 && name != "host")) {
            (HeaderOperation::AddUnlessError, _) | (_, None) => return true,
            (HeaderOperation::Set, Some("")) => headers.remove.push(name[..].into()),
            (HeaderOperation::Add, Some("")) => {}
            (HeaderOperation::Set, Some(text)) => headers.set.push((name[..].into(), text.into())),
            (HeaderOperation::Add, Some(text)) => headers.add.push((name[..].into(), text.into())),
        }
        false
    });
    (headers != Headers::default()).then_some(headers)
}
