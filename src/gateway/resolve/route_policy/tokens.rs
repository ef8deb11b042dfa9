//! Resolves `jwt` and `oidc`. Each checks its own fields before it follows a reference.

use reqwest::Url;

use super::context::{Context, credential};
use super::documents::{DocumentKind, ProviderMetadata};
use super::fields::{self, invalid};
use crate::api::{Problem, Reason, is_dns_name, route_policy as api};
use crate::gateway::ir::{AccessPolicy, ClaimPath, ClaimTest, Jwt, Oidc, Sensitive};
use crate::gateway::resolve::server::{self, parse_url};
use crate::util::{digest, jwks};

pub fn jwt(source: &api::Jwt, context: &mut Context<'_>) -> Result<AccessPolicy, Problem> {
    let api::Jwt { issuer, audiences, jwks_uri, jwks, ca_certificate_refs, required_claims, claim_headers } = source;
    let required = required_claims.iter().flatten().map(|api::RequiredClaim { name, values }| {
        Ok((claim_path("jwt.requiredClaims", name)?, values.clone().map_or(ClaimTest::Present, ClaimTest::OneOf)))
    });
    let required_claims: Vec<_> = required.collect::<Result<_, Problem>>()?;
    let (audiences, claim_headers) =
        (audiences.clone().unwrap_or_default(), self::claim_headers("jwt", claim_headers)?);
    if audiences.is_empty() && required_claims.is_empty() {
        return Err(invalid(
            "jwt",
            "needs audiences or requiredClaims, or it would admit tokens that are meant for others",
        ));
    }
    let keys = match (jwks, jwks_uri) {
        (Some(_), Some(_)) => return Err(invalid("jwt", "must not have both jwks and jwksURI")),
        (Some(inline), None) => jwks::normalize(inline).map_err(|why| invalid("jwt.jwks", why))?,
        (None, Some(url)) => {
            let url = parse_url(url).map_err(|why| invalid("jwt.jwksURI", why))?;
            context.document(DocumentKind::Keys, url, &context.ca(ca_certificate_refs)?)?
        }
        (None, None) => discover(issuer, metadata_url("jwt", issuer)?, &context.ca(ca_certificate_refs)?, context)?.1,
    };
    Ok(AccessPolicy::Jwt(Jwt { issuer: issuer.clone(), audiences, keys, required_claims, claim_headers }.into()))
}

pub fn oidc(source: &api::Oidc, context: &mut Context<'_>) -> Result<AccessPolicy, Problem> {
    let api::Oidc { issuer, client_id, client_secret_ref, redirect_path, logout_path, ca_certificate_refs, .. } =
        source;
    let redirect_path =
        fields::plain_path("oidc.redirectPath", redirect_path.as_deref().unwrap_or("/oauth2/callback"))?;
    let logout_path = fields::plain_path("oidc.logoutPath", logout_path.as_deref().unwrap_or("/oauth2/logout"))?;
    if redirect_path == logout_path {
        return Err(invalid("oidc.logoutPath", "must differ from redirectPath"));
    }
    if !client_id.chars().all(|c| c.is_ascii_graphic() && !"&#+%".contains(c)) {
        return Err(invalid("oidc.clientID", "must be ASCII text with no space and none of & # + %"));
    }
    let (scopes, required_claims) = (scopes(source)?, user_limits(source)?);
    let (claim_headers, metadata_url) = (claim_headers("oidc", &source.claim_headers)?, metadata_url("oidc", issuer)?);

    let (secret, client_secret) = context.entry(client_secret_ref, "client-secret", credential)?;
    let ca = context.ca(ca_certificate_refs)?;
    let (metadata, keys) = discover(issuer, metadata_url, &ca, context)?;
    let token_endpoint = endpoint("token_endpoint", metadata.token_endpoint.as_deref())?;
    let end_session = metadata.end_session_endpoint.as_deref().filter(|url| !url.is_empty());
    let policy = context.key.to_string();
    // The Secret's UID adds what a weak client secret lacks.
    let session_secret = digest(&[client_secret.as_bytes(), secret.meta.uid.as_bytes(), policy.as_bytes()]);
    let oidc = Oidc {
        name: format!("troupe-{}", &digest(&[policy.as_bytes()])[..16]),
        client_id: client_id.clone(),
        client_secret: Sensitive(client_secret),
        session_secret: Sensitive(session_secret),
        scopes,
        authorization_endpoint: endpoint("authorization_endpoint", metadata.authorization_endpoint.as_deref())?.into(),
        token_server: server::of_url(context.view, context.referrer(), &token_endpoint, ca)?,
        token_endpoint: token_endpoint.into(),
        posts_secret: metadata
            .token_endpoint_auth_methods_supported
            .iter()
            .flatten()
            .any(|it| it == "client_secret_post"),
        end_session_endpoint: end_session
            .map(|url| endpoint("end_session_endpoint", Some(url)))
            .transpose()?
            .map(Into::into),
        redirect_path,
        logout_path,
        id_token: Jwt {
            issuer: issuer.clone(),
            audiences: vec![client_id.clone()],
            keys,
            required_claims,
            claim_headers,
        },
    };
    Ok(AccessPolicy::Oidc(oidc.into()))
}

fn scopes(source: &api::Oidc) -> Result<Vec<String>, Problem> {
    let chosen = source.scopes.clone().unwrap_or_else(|| vec!["email".into(), "profile".into()]);
    if let Some(scope) = chosen.iter().find(|scope| !scope.chars().all(|c| c.is_ascii_graphic())) {
        return Err(invalid("oidc.scopes", format!("has {scope:?}, which is not one scope")));
    }
    Ok(["openid".into()].into_iter().chain(chosen.into_iter().filter(|scope| scope != "openid")).collect())
}

/// The claims that limit who may sign on.
fn user_limits(source: &api::Oidc) -> Result<Vec<(ClaimPath, ClaimTest)>, Problem> {
    let groups_claim = claim_path("oidc.groupsClaim", source.groups_claim.as_deref().unwrap_or("groups"))?;
    let mut claims =
        Vec::from_iter(source.allowed_groups.clone().map(|groups| (groups_claim, ClaimTest::OneOf(groups))));
    if let Some(domains) = &source.allowed_email_domains {
        if let Some(domain) = domains.iter().find(|domain| !is_dns_name(&domain.to_ascii_lowercase())) {
            return Err(invalid(
                "oidc.allowedEmailDomains",
                format!("has {domain:?}, which is not a domain, such as example.com"),
            ));
        }
        claims.push((vec!["email".into()], ClaimTest::EndsWith(domains.iter().map(|it| format!("@{it}")).collect())));
        // Some providers let anybody enter any address, and say so here.
        claims.push((vec!["email_verified".into()], ClaimTest::NotFalse));
    }
    Ok(claims)
}

fn claim_headers(part: &str, all: &Option<Vec<api::ClaimHeader>>) -> Result<Vec<(ClaimPath, String)>, Problem> {
    let field = format!("{part}.claimHeaders");
    let each = all.iter().flatten().map(|api::ClaimHeader { claim, header }| match fields::header(&field, header)? {
        header if ["authorization", "cookie"].contains(&&*header) => {
            Err(invalid(&field, format!("cannot set {header}")))
        }
        header => Ok((claim_path(&field, claim)?, header)),
    });
    each.collect()
}

/// A name with a slash is a URL, whose dots are its own.
fn claim_path(field: &str, name: &str) -> Result<ClaimPath, Problem> {
    let path: ClaimPath =
        if name.contains('/') { vec![name.into()] } else { name.split('.').map(String::from).collect() };
    match path.iter().any(|key| key.is_empty() || key.contains(char::is_control)) {
        true => Err(invalid(field, format!("has {name:?}, which is not the name of a claim"))),
        false => Ok(path),
    }
}

fn metadata_url(part: &str, issuer: &str) -> Result<Url, Problem> {
    let url = parse_url(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')));
    let url = url.and_then(|url| if url.query().is_some() { Err("must have no query") } else { Ok(url) });
    url.map_err(|why| invalid(&format!("{part}.issuer"), why))
}

/// An issuer's metadata, and its keys.
fn discover(
    issuer: &str,
    url: Url,
    ca: &Option<String>,
    context: &mut Context<'_>,
) -> Result<(ProviderMetadata, String), Problem> {
    let unusable = |why| Problem::new(Reason::Unreadable, why);
    let metadata = ProviderMetadata::parse(&context.document(DocumentKind::Metadata, url, ca)?).map_err(unusable)?;
    if metadata.issuer != issuer {
        return Err(unusable(format!(
            "The issuer calls itself {:?}, and the policy must do the same",
            metadata.issuer
        )));
    }
    let keys = context.document(DocumentKind::Keys, endpoint("jwks_uri", Some(&metadata.jwks_uri))?, ca)?;
    Ok((metadata, keys))
}

fn endpoint(name: &str, url: Option<&str>) -> Result<Url, Problem> {
    // Browsers take more in a host than a proxy does.
    let has_plain_host = |url: &Url| url.domain().is_none_or(|name| is_dns_name(name.trim_end_matches('.')));
    parse_url(url.unwrap_or_default())
        .and_then(|url| if has_plain_host(&url) { Ok(url) } else { Err("must have a DNS name or an IP address") })
        .map_err(|why| Problem::new(Reason::Unreadable, format!("The issuer's {name} {why}")))
}
