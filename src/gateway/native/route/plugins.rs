//! An ApisixRoute's plugins.

use serde_json::{Value, json};
use troupe_actors::{Key, Resource};

use crate::api::apisix::plugins::{ApisixPluginConfig, Switchable};
use crate::api::apisix::route::{ApisixRoute, Authentication, HttpRule};
use crate::api::non_empty;
use crate::gateway::model::Plugins;
use crate::gateway::native::{Subject, named_plugins};
use crate::gateway::{Problem, grant, plugin};

pub fn own(plugins: &Option<Vec<Switchable>>, subject: &Subject<'_>) -> Result<Plugins, Problem> {
    plugin::resolve(subject.view, subject.key, plugin::enabled(plugins.as_deref().unwrap_or_default()))
}

/// Those of its plugin config, then its own, and then its authentication. Each replaces an earlier one of its name.
pub fn of_requests(rule: &HttpRule, subject @ Subject { key, view, .. }: &Subject<'_>) -> Result<Plugins, Problem> {
    let mut plugins = Plugins::default();
    if let Some(name) = non_empty(&rule.plugin_config_name) {
        let config = Key::new(non_empty(&rule.plugin_config_namespace).unwrap_or(key.namespace()), name);
        grant::check(view, (ApisixRoute::KIND, key.namespace()), (ApisixPluginConfig::KIND, &config))?;
        plugins = named_plugins(view, &config)?;
    }
    plugins.extend(own(&rule.plugins, subject)?);
    plugins.settings.extend(rule.authentication.as_ref().filter(|asked| asked.enable).map(authentication).transpose()?);
    Ok(plugins)
}

fn authentication(asked: &Authentication) -> Result<(String, Value), Problem> {
    let (plugin, settings) = match asked.r#type.as_str() {
        "keyAuth" => ("key-auth", json!(asked.key_auth)),
        "jwtAuth" => ("jwt-auth", json!(asked.jwt_auth)),
        "ldapAuth" => ("ldap-auth", json!(asked.ldap_auth)),
        "basicAuth" | "" => ("basic-auth", Value::Null),
        "hmacAuth" => ("hmac-auth", Value::Null),
        "wolfRBAC" => ("wolf-rbac", Value::Null),
        other => return Err(Problem::new("InvalidSpec", format!("{other:?} is no type of authentication"))),
    };
    let mut settings = settings.as_object().cloned().unwrap_or_default();
    settings.retain(|_, value| !value.is_null() && value != "");
    Ok((plugin.into(), settings.into()))
}
