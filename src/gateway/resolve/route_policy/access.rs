//! Resolves `clients`, `basicAuth`, `apiKey` and `externalAuth`. Each checks its own fields before it follows a reference.

use std::collections::BTreeMap;

use super::context::{Context, credential, invalid_entry};
use super::fields::{self, invalid};
use crate::api::gateway::ObjectRef;
use crate::api::{Problem, Reason, parse_range, route_policy as api};
use crate::gateway::ir::{AccessPolicy, ApiKey, AuthCall, BasicAuth, ExternalAuth, IpRules, Sensitive};
use crate::gateway::resolve::server;
use crate::util::{digest, htpasswd};

pub fn clients(api::Clients { allow, deny }: &api::Clients) -> Result<AccessPolicy, Problem> {
    let ranges = |list: &str, texts: &Option<Vec<String>>| {
        let parse = |(position, text): (usize, &String)| {
            let wrong = || {
                invalid(&format!("clients.{list}[{position}]"), format!("is {text:?}, which is no address or range"))
            };
            parse_range(text.trim()).ok_or_else(wrong)
        };
        texts.as_ref().map(|texts| texts.iter().enumerate().map(parse).collect()).transpose()
    };
    match (ranges("allow", allow)?, ranges("deny", deny)?) {
        (None, None) => Err(invalid("clients", "needs allow or deny")),
        (allow, deny) => Ok(AccessPolicy::IpRules(IpRules { allow, deny })),
    }
}

pub fn basic_auth(source: &api::BasicAuth, context: &Context<'_>) -> Result<AccessPolicy, Problem> {
    let api::BasicAuth { secret_ref, realm, user_header } = source;
    let user_header = fields::optional_header("basicAuth.userHeader", user_header)?;
    let realm = realm.as_deref().unwrap_or(context.key.name()).to_owned();
    if !realm.chars().all(|c| (' '..='~').contains(&c) && !r#""\"#.contains(c)) {
        return Err(invalid("basicAuth.realm", "must be ASCII text with no quote or backslash"));
    }
    let (secret, users) = context.entry(secret_ref, "auth", htpasswd::parse)?;
    let id = digest(&[secret.meta.uid.as_bytes(), context.key.to_string().as_bytes()]);
    Ok(AccessPolicy::BasicAuth(
        BasicAuth { id: Sensitive(id), users: Sensitive(users), realm, names_charset: true, user_header }.into(),
    ))
}

pub fn api_key(source: &api::ApiKey, context: &Context<'_>) -> Result<AccessPolicy, Problem> {
    let api::ApiKey { secret_refs, header, query_parameter, client_header } = source;
    let query_parameter = query_parameter.as_deref().map(|it| fields::name("apiKey.queryParameter", it)).transpose()?;
    let header = fields::optional_header("apiKey.header", header)?
        .or_else(|| query_parameter.is_none().then(|| "x-api-key".into()));
    let client_header = fields::optional_header("apiKey.clientHeader", client_header)?;
    if header.is_some() && header == client_header {
        return Err(invalid("apiKey.clientHeader", "must not be the header that holds the key"));
    }
    let mut clients = BTreeMap::new();
    for reference in secret_refs {
        let secret = context.secret(reference)?;
        for name in reference.key.as_deref().map_or_else(|| secret.keys().collect(), |name| vec![name]) {
            let (_, key) = context.entry(reference, name, credential)?;
            if let Some(other) = clients.insert(key, name.to_owned()).filter(|other| other != name) {
                return Err(invalid_entry(secret, name, &format!("has the same key as {other}")));
            }
        }
    }
    if clients.is_empty() {
        return Err(Problem::new(Reason::InvalidCredentials, "The Secrets of spec.apiKey hold no key"));
    }
    Ok(AccessPolicy::ApiKey(ApiKey { clients: Sensitive(clients), header, query_parameter, client_header }.into()))
}

pub fn external_auth(source: &api::ExternalAuth, context: &Context<'_>) -> Result<AccessPolicy, Problem> {
    let api::ExternalAuth {
        backend_ref,
        protocol,
        path,
        request_headers,
        response_headers,
        client_headers,
        sign_in,
        timeout,
    } = source;
    let call = if protocol.as_deref() == Some("GRPC") { AuthCall::Grpc } else { AuthCall::Get };
    let mut sent = fields::headers("externalAuth.requestHeaders", request_headers)?;
    sent.extend(["authorization", "cookie"].map(String::from));
    let set = fields::headers("externalAuth.responseHeaders", response_headers)?;
    if call == AuthCall::Grpc {
        let for_http = [(path.is_some(), "path"), (client_headers.is_some(), "clientHeaders")];
        if let Some((_, field)) = for_http.into_iter().find(|(is_set, _)| *is_set) {
            return Err(invalid(&format!("externalAuth.{field}"), "is only for the protocol HTTP"));
        }
        if let Some(name) = set.iter().find(|name| sent.contains(name)) {
            return Err(invalid(
                "externalAuth.responseHeaders",
                format!("has {name}, which a gRPC service must be sent, and can remove itself"),
            ));
        }
    }
    let path = fields::request_path("externalAuth.path", path.as_deref().unwrap_or("/"))?;
    let external = ExternalAuth {
        call,
        verifies_tls: true,
        request_headers: Some(sent),
        upstream_headers: Some(set),
        admitted_client_headers: fields::headers("externalAuth.clientHeaders", client_headers)?,
        sign_in: sign_in.as_ref().map(sign_in_start).transpose()?,
        timeout: fields::duration("externalAuth.timeout", timeout, 10..=60_000)?,
        ..ExternalAuth::default()
    };
    let reference = ObjectRef::from(backend_ref);
    if reference.port.is_none() {
        return Err(invalid("externalAuth.backendRef.port", "is required"));
    }
    let (server, origin) = server::of_reference(context.view, context.referrer(), &reference)?;
    Ok(AccessPolicy::ExternalAuth(ExternalAuth { url: origin + &path, server: Some(server), ..external }.into()))
}

/// The sign-in URL, up to where the request's own is added. Only a browser goes there, so its host is not checked.
fn sign_in_start(api::SignIn { url, return_parameter }: &api::SignIn) -> Result<String, Problem> {
    const FIELD: &str = "externalAuth.signIn.url";
    let url = match url.starts_with('/') {
        true => fields::request_path(FIELD, url)?,
        false => server::parse_url(url).map_err(|why| invalid(FIELD, why))?.into(),
    };
    let parameter = fields::name("externalAuth.signIn.returnParameter", return_parameter.as_deref().unwrap_or("rd"))?;
    Ok(format!("{url}{}{parameter}=", if url.contains('?') { '&' } else { '?' }))
}
