//! Translates an ApisixRoute's plugins and authentication to filters.

use serde_json::{Value, json};
use troupe_actors::{Key, Resource};

use crate::api::apisix::plugins::{ApisixPluginConfig, Switchable};
use crate::api::apisix::route::{ApisixRoute, Authentication, HttpRule};
use crate::api::{Problem, Reason, non_empty};
use crate::gateway::ir::{AccessPolicy, ConsumerAuth, Filters, Plugins};
use crate::gateway::resolve::{grant, plugin};
use crate::gateway::source::apisix::kind::TranslationContext;

pub fn resolve_enabled(
    plugins: &Option<Vec<Switchable>>,
    context: &TranslationContext<'_>,
) -> Result<Plugins, Problem> {
    plugin::resolve(context.view, context.key, plugin::enabled(plugins.as_deref().unwrap_or_default()))
}

/// Adds the plugins of the rule's ApisixPluginConfig, then the rule's `plugins`, and then its `authentication`. A later
/// plugin replaces an earlier one of the same name.
pub fn add_to(mut filters: Filters, rule: &HttpRule, context: &TranslationContext<'_>) -> Result<Filters, Problem> {
    let TranslationContext { key, view, .. } = context;
    if let Some(name) = non_empty(&rule.plugin_config_name) {
        let config = Key::new(non_empty(&rule.plugin_config_namespace).unwrap_or(key.namespace()), name);
        grant::check(view, (ApisixRoute::KIND, key.namespace()), (ApisixPluginConfig::KIND, &config))?;
        filters.plugins = plugin::of_apisix_plugin_config(view, &config)?;
    }
    filters.plugins.extend(resolve_enabled(&rule.plugins, context)?);
    if let Some(authentication) = rule.authentication.as_ref().filter(|authentication| authentication.enable) {
        add_authentication(&mut filters, authentication)?;
    }
    Ok(filters)
}

/// Adds a rule's `authentication` as a typed access policy if the IR has one for it, and otherwise as an APISIX plugin.
fn add_authentication(filters: &mut Filters, source: &Authentication) -> Result<(), Problem> {
    let text = |field: Option<&Option<String>>| field.and_then(non_empty).map(String::from);
    let mut add_plugin = |name: &str, settings: Value| {
        let mut settings = settings.as_object().cloned().unwrap_or_default();
        settings.retain(|_, value| !value.is_null() && value != "");
        filters.plugins.settings.insert(name.into(), settings.into());
    };
    let (key, jwt) = (source.key_auth.as_ref(), source.jwt_auth.as_ref());
    match source.r#type.as_str() {
        "basicAuth" | "" => filters.access.push(AccessPolicy::Consumer(ConsumerAuth::Password)),
        "keyAuth" => {
            filters.access.push(AccessPolicy::Consumer(ConsumerAuth::Key { header: text(key.map(|key| &key.header)) }))
        }
        "jwtAuth" => filters.access.push(AccessPolicy::Consumer(ConsumerAuth::Token {
            header: text(jwt.map(|jwt| &jwt.header)),
            query: text(jwt.map(|jwt| &jwt.query)),
            cookie: text(jwt.map(|jwt| &jwt.cookie)),
        })),
        "ldapAuth" => add_plugin("ldap-auth", json!(source.ldap_auth)),
        "hmacAuth" => add_plugin("hmac-auth", Value::Null),
        "wolfRBAC" => add_plugin("wolf-rbac", Value::Null),
        other => return Err(Problem::new(Reason::InvalidSpec, format!("{other:?} is no type of authentication"))),
    }
    Ok(())
}
