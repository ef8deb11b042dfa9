//! What holds for a whole host, whichever of its Ingresses says so.

use troupe_actors::Key;

use super::definitions::list;
use super::ingress::NginxIngress;
use super::pcre;
use super::snippet::{Context, Effects, Exit, ExitTo, LocationKind};
use super::translator::{Translator, invalid, unsupported};
use super::values::Values;
use super::variables::Variables;
use crate::api::{Problem, is_hostname};
use crate::gateway::ir::{
    Binding, CertificateCheck, ClientValidation, FixedAnswer, RequestPart, RuleHosts, Test, hostname,
};
use crate::gateway::resolve::certificate;

pub struct Host<'a> {
    /// It is empty for the rules that name no host.
    pub name: &'a str,
    pub aliases: Vec<&'a str>,
    /// Whether every path is a regular expression.
    pub is_regex: bool,
    pub has_tls: bool,
    /// Its server snippets. The exits and locations are there only if this Ingress has to serve them.
    pub server: Effects,
    pub has_regex_locations: bool,
    pub client_certificate: Option<(CertificateCheck, ClientValidation)>,
    /// The status with which all of its paths are closed, and why.
    pub closed: Option<(u16, Problem)>,
}

impl Host<'_> {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    /// Its bindings for HTTP, and those for HTTPS.
    pub fn bindings(&self) -> [Vec<Binding>; 2] {
        let all = RuleHosts::web("", &Vec::from_iter(self.names().filter(|name| !name.is_empty()))).bindings;
        let (plain, secure) = all.into_iter().partition(|binding| !binding.transport.needs_certificate());
        [plain, secure]
    }
}

impl<'a> Translator<'a> {
    pub(super) fn host(&mut self, name: &'a str) -> Host<'a> {
        let has_wildcard_tls = || hostname::parent_wildcard(name).is_some_and(|wildcard| self.has(&wildcard, "tls"));
        let mut host = Host {
            name,
            aliases: Vec::new(),
            is_regex: self.has(name, "regex"),
            has_tls: !name.is_empty()
                && (!self.ingress.spec.tls.is_empty() || self.has(name, "tls") || has_wildcard_tls()),
            server: Effects::default(),
            has_regex_locations: false,
            client_certificate: None,
            closed: None,
        };
        for alias in
            self.setter(name, "server-alias").and_then(|(_, it)| it.text("server-alias")).into_iter().flat_map(list)
        {
            if alias.starts_with("*.") {
                self.differs(format!("The server-alias {alias} stands for one label, and not for several"));
            }
            match is_hostname(alias) && !name.is_empty() {
                true => host
                    .aliases
                    .extend(Some(alias).filter(|alias| !self.has(alias, "rules") && !host.aliases.contains(alias))),
                false => self.note(unsupported(
                    "server-alias",
                    format!("{alias:?} is no lower-case hostname or wildcard. List each name"),
                )),
            }
        }
        if let Err(problem) = self.add_server_snippets(&mut host) {
            host.closed = Some((503, problem));
        }
        match self
            .setter(name, "auth-tls-secret")
            .map(|(key, values)| self.client_certificate(name, key, values))
            .transpose()
        {
            Ok(check) => host.client_certificate = check.flatten(),
            Err(problem) => host.closed = Some((403, problem)),
        }
        host
    }

    /// Whether any Ingress that has a say in a host is indexed under this fact.
    pub(super) fn has(&self, host: &str, fact: &str) -> bool {
        self.view.count(&NginxIngress::BY_TERM, &self.terms.of_host(host, fact)) > 0
    }

    /// The oldest Ingress of a host that has an annotation.
    fn setter(&self, host: &str, name: &str) -> Option<(&'a Key, &'a Values)> {
        NginxIngress::oldest(self.view, &self.terms.of_host(host, name)).map(|(key, it)| (key, &it.annotations.values))
    }

    fn add_server_snippets(&mut self, host: &mut Host<'_>) -> Result<(), Problem> {
        let setter = self.setter(host.name, "server-snippet");
        let own = setter.and_then(|(_, values)| values.text("server-snippet"));
        let is_foreign = setter.is_some_and(|(key, _)| key != self.key());
        let title = if is_foreign {
            &format!("The server-snippet of another Ingress of {}", host.name)
        } else {
            "server-snippet"
        };
        let snippets = [(title, own), ("The ConfigMap's server-snippet", self.config.text("server-snippet"))];
        host.server = self.snippets(snippets, Context::Server, Variables::default())?;
        host.has_regex_locations = host.server.locations.iter().any(|it| it.kind == LocationKind::Regex);
        if is_foreign {
            host.server.exits.clear();
            host.server.locations.clear();
        }

        for (key, header) in [("block-user-agents", "user-agent"), ("block-referers", "referer")] {
            let on = RequestPart::Header(header.into());
            let choices = self.config.list(key).map(|entry| match entry.trim_matches('"') {
                entry if let Some(pattern) = entry.strip_prefix("~*") => format!("(?i:{pattern})"),
                entry if let Some(pattern) = entry.strip_prefix('~') => format!("(?:{pattern})"),
                entry => format!("(?i:^{}$)", regex_syntax::escape(entry)),
            });
            let Some(pattern) = Some(Vec::from_iter(choices).join("|")).filter(|it| !it.is_empty()) else { continue };
            let tests = pcre::translate(&pattern, &on)
                .map_err(|why| unsupported(&format!("The ConfigMap's {key}"), format!("it {why}")))?
                .tests(on);
            host.server.exits.insert(0, Exit { tests, to: ExitTo::Answer(FixedAnswer::of(403)), ..Exit::default() });
        }
        Ok(())
    }

    /// `None` if clients are not asked for a certificate after all.
    fn client_certificate(
        &self,
        host: &str,
        owner: &Key,
        values: &Values,
    ) -> Result<Option<(CertificateCheck, ClientValidation)>, Problem> {
        const NAME: &str = "auth-tls-secret";
        let reference = values
            .text(NAME)
            .filter(|text| text.contains('/'))
            .ok_or_else(|| invalid(NAME, "must be NAMESPACE/NAME"))?;
        let key = self.reference(owner, NAME, reference)?;
        let secret = certificate::secret(self.view, &key)?;
        let ca = certificate::bundle(secret.text("ca.crt").unwrap_or_default());
        let ca = ca.map_err(|why| invalid(NAME, format!("names Secret {key}, which has {why} in ca.crt")))?;
        let mode = values.text("auth-tls-verify-client").unwrap_or("on");
        if secret.bytes("ca.crl").is_some_and(|list| !list.is_empty()) {
            return Err(unsupported(
                "The ca.crl of auth-tls-secret",
                "revoke by issuing from a new CA, and remove the list",
            ));
        } else if host.is_empty() || !self.can_process {
            return Err(unsupported(
                NAME,
                "it needs a rule with a host, and an engine that can check certificates as nginx does",
            ));
        }
        let subject = values.text("auth-tls-match-cn").map(|text| {
            let pattern = pcre::translate(text, &RequestPart::Uri).map(|it| it.tests(RequestPart::Uri));
            match pattern.as_deref() {
                Ok([Test { pattern, .. }]) => Ok(pattern.clone()),
                _ => Err(unsupported("auth-tls-match-cn", "its regular expression is invalid, or looks ahead")),
            }
        });
        let check = CertificateCheck {
            is_optional: mode != "on",
            accepts_any_issuer: ["optional_no_ca", "off"].contains(&mode),
            subject: subject.transpose()?,
            error_page: values.text("auth-tls-error-page").filter(|url| !url.starts_with('@')).map(String::from),
            is_sent_to_backend: values.flag("auth-tls-pass-certificate-to-upstream", false),
        };
        // The handshake succeeds whatever the client shows, so that it can be told why it is refused.
        let depth = Some(values.number("auth-tls-verify-depth").unwrap_or(1));
        let validation = ClientValidation {
            hostname: Some(host.into()),
            port: 443,
            ca: ca.into(),
            depth,
            exempt: Vec::new(),
            is_lenient: true,
        };
        Ok((mode != "off" || check.subject.is_some()).then_some((check, validation)))
    }
}
