//! Follows one policy's references to Secrets, servers and documents.

use reqwest::Url;
use troupe_actors::{Key, Object, Resource, View};

use super::documents::{DocumentKind, DocumentRequest, FetchedDocument};
use crate::api::core::Secret;
use crate::api::gateway::ObjectRef;
use crate::api::route_policy::{Document, Reference, RoutePolicy, SecretRef};
use crate::api::{Problem, Reason};
use crate::gateway::resolve::server::{self, Referrer};
use crate::gateway::resolve::{certificate, grant};

pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub key: &'a Key,
    /// The documents in the policy's status.
    stored: &'a [Document],
    pub requests: Vec<DocumentRequest>,
    /// The documents in use.
    pub documents: Vec<Document>,
    /// Why some of them are stored ones.
    pub warnings: Vec<Problem>,
}

impl<'a> Context<'a> {
    pub fn new(view: &'a View<'a>, key: &'a Key, policy: &'a RoutePolicy) -> Self {
        let (requests, documents, warnings) = Default::default();
        Self { view, key, stored: &policy.status.documents, requests, documents, warnings }
    }

    pub fn referrer(&self) -> Referrer<'a> {
        (RoutePolicy::KIND, self.key.namespace())
    }

    pub fn secret(&self, reference: &SecretRef) -> Result<&'a Object<Secret>, Problem> {
        let key = Key::new(reference.namespace.as_deref().unwrap_or(self.key.namespace()), &reference.name);
        grant::check(self.view, self.referrer(), (Secret::KIND, &key))?;
        self.view.get(&key).ok_or_else(|| Problem::new(Reason::SecretNotFound, format!("Secret {key} does not exist")))
    }

    /// Reads one entry of a Secret. An error of `parse` follows the entry's name, and must not quote it.
    pub fn entry<T>(
        &self,
        reference: &SecretRef,
        default_key: &str,
        parse: impl FnOnce(&[u8]) -> Result<T, String>,
    ) -> Result<(&'a Object<Secret>, T), Problem> {
        let (secret, name) = (self.secret(reference)?, reference.key.as_deref().unwrap_or(default_key));
        let parsed = secret.bytes(name).ok_or_else(|| "is missing".into()).and_then(parse);
        parsed.map(|value| (secret, value)).map_err(|why| invalid_entry(secret, name, &why))
    }

    /// The CAs of `caCertificateRefs`, or `None` for the system's.
    pub fn ca(&self, references: &Option<Vec<Reference>>) -> Result<Option<String>, Problem> {
        let references: Vec<_> = references.iter().flatten().map(ObjectRef::from).collect();
        let (ca, problem) = certificate::cas(self.view, self.referrer(), &references, Reason::InvalidKind);
        problem.map_or(Ok(ca), Err)
    }

    /// Asks for a document, and returns the latest copy. While there is none from this process, the stored one counts,
    /// so that neither a restart nor the issuer's outage closes the policy.
    pub fn document(&mut self, kind: DocumentKind, url: Url, ca: &Option<String>) -> Result<String, Problem> {
        let request =
            DocumentRequest { kind, server: server::of_url(self.view, self.referrer(), &url, ca.clone())?, url };
        let (fetched, url) = (self.view.derived::<FetchedDocument>(&request.id()), request.url.to_string());
        self.requests.push(request);
        let stored = || self.stored.iter().find(|it| it.url == url).and_then(|it| kind.normalize(&it.content).ok());
        let content = match fetched.map(|fetched| &fetched.0) {
            Some(Ok(content)) => content.clone(),
            Some(Err(why)) => {
                let content = stored().ok_or_else(|| Problem::new(Reason::Unreadable, format!("{url} {why}")))?;
                self.warnings
                    .push(Problem::new(Reason::Unreadable, format!("{url} {why}. Its last good copy is used")));
                content
            }
            None => stored().ok_or_else(|| Problem::new(Reason::Pending, format!("{url} has yet to be fetched")))?,
        };
        self.documents.push(Document { url, content: content.clone() });
        Ok(content)
    }
}

pub fn invalid_entry(secret: &Object<Secret>, name: &str, why: &str) -> Problem {
    Problem::new(Reason::InvalidCredentials, format!("The entry {name} of Secret {} {why}", secret.key))
}

/// A key or a client's secret, without the byte-order mark and the line break that it has if it came from a file.
pub fn credential(bytes: &[u8]) -> Result<String, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0.trim().to_owned();
    match !text.is_empty() && text.len() <= 4096 && text.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        true => Ok(text),
        false => Err("is not one line of ASCII text, of at most 4 KiB".into()),
    }
}
