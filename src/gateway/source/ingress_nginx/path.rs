//! The rules of one path: one for each way in which a request can leave it.

use super::backend::{Share, first_port};
use super::forwarding::error_headers;
use super::host::Host;
use super::ingress::rewrite_target;
use super::location::Location;
use super::pcre;
use super::snippet::{Context, Effects, Exit, ExitTo};
use super::translator::{Translator, unsupported};
use super::variables::Variables;
use crate::api::Problem;
use crate::api::ingress::ServiceBackend;
use crate::gateway::ir::{
    AccessPolicy, Action, FixedAnswer, HeaderOperation, Part, Processing, Redirect, RequestPart, ServicePort, Test,
    Transport,
};

use super::draft::Draft;

/// A path of an Ingress, or what one of its hosts leaves unmatched.
pub struct IngressPath<'a> {
    pub location: Location,
    /// `None` for the default backend of unknown hosts, which is neither redirected nor rewritten.
    pub text: Option<&'a str>,
    /// `None` for the class's default backend.
    pub backend: Option<&'a ServiceBackend>,
}

impl<'a> Translator<'a> {
    pub(super) fn add_path(
        &mut self,
        host: &Host<'a>,
        path: &IngressPath<'a>,
        credentials: &Result<Vec<AccessPolicy>, Problem>,
    ) {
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

        let limited = snippet
            .other_methods
            .iter()
            .filter(|(_, addresses)| !addresses.is_empty())
            .map(|(test, addresses)| (Some(test.clone()), addresses.clone()));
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
}
