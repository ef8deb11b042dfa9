//! Translates one Ingress to a route, host by host.

use troupe_actors::{Key, Needs, Object, Resource, View};

use super::backend::{Share, header_pattern};
use super::class::{NginxClass, SEMANTICS};
use super::draft::Draft;
use super::host::Host;
use super::ingress::{NginxIngress, Terms};
use super::location::{Location, priority};
use super::path::IngressPath;
use super::snippet::{AddressRule, ExitTo, could_restrict};
use super::translator::{Translator, unsupported};
use super::variables::Variables;
use crate::api::core::{ConfigMap, Secret};
use crate::api::ingress::{Ingress, ServiceBackend};
use crate::api::{Problem, Reason, is_hostname};
use crate::gateway::ir::{
    AccessPolicy, Action, Binding, FixedAnswer, Frontend, InlineSettings, NewPath, Part, Path, Processing, Protocol,
    Redirect, RequestPart, RouteProtocol, Rule, RuleHosts, Semantics, Template, Test, Transport, Tuning,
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
        let mut draft = Draft::new(&location, &processing).redirecting(redirect);
        if self.can_process && self.config.flag("use-forwarded-headers", false) {
            // Behind a balancer that ends TLS, the connection's scheme would send the client to plain HTTP.
            let target = Template::of([Part::ForwardedScheme, Part::Text(format!("://{}", host.name)), Part::Uri]);
            let answer = FixedAnswer { location: Some(target), ..FixedAnswer::of(self.config.redirect_status()) };
            draft = Draft::new(&location, &Processing { forwarding: Some(self.config.forwarding()), ..processing })
                .answering(answer);
        }
        RuleHosts::web("", &[&other])
            .bindings
            .into_iter()
            .for_each(|at| self.add(&[at], location.priority, draft.clone()));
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
}
