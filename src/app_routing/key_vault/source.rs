//! Parses a Key Vault certificate's URI, and checks its vault against `allowedVaults`.

use serde_json::json;

use crate::config::AppRoutingSettings;

/// The parts of a certificate's URI. Their case is kept, because changing it would edit the SecretProviderClass.
#[derive(Debug, PartialEq)]
pub struct Source<'a> {
    pub vault: &'a str,
    pub name: &'a str,
    version: Option<&'a str>,
}

impl<'a> Source<'a> {
    pub fn parse(uri: &'a str) -> Result<Self, String> {
        let is_name = |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let read = || {
            let mut segments = uri.split_once("//")?.1.split(['?', '#']).next()?.split('/');
            let (vault, name) = (segments.next()?.split('.').next().filter(is_name)?, segments.nth(1).filter(is_name)?);
            let version = segments.next().filter(|version| !version.is_empty());
            version.is_none_or(|version| is_name(&version)).then_some(Self { vault, name, version })
        };
        read().ok_or_else(|| {
            format!("{uri:?} is not https://VAULT.vault.azure.net/certificates/NAME, with or without /VERSION")
        })
    }

    /// The SecretProviderClass's `objects` parameter, byte for byte as aks-app-routing-operator writes it: JSON within
    /// a JSON string.
    pub fn objects(&self) -> String {
        let version = self.version.map_or(String::new(), |version| format!(r#","objectVersion":"{version}""#));
        json!({"array": [format!(r#"{{"objectName":"{}","objectType":"secret"{version}}}"#, self.name)]}).to_string()
    }
}

pub fn is_allowed(vault: &str, settings: &AppRoutingSettings) -> bool {
    settings.allowed_vaults.is_empty()
        || settings.allowed_vaults.iter().any(|allowed| allowed.eq_ignore_ascii_case(vault))
}

pub fn allowed_source<'a>(uri: &'a str, settings: &AppRoutingSettings) -> Result<Source<'a>, String> {
    let source = Source::parse(uri)?;
    match is_allowed(source.vault, settings) {
        true => Ok(source),
        false => Err(format!("The vault {} is not among the operator's allowedVaults", source.vault)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_vault_the_name_and_the_version_count() {
        let source = Source::parse("https://My-Vault.vault.azure.cn/secrets/shop/0a?api-version=7").unwrap();
        assert_eq!(source.vault, "My-Vault");
        assert_eq!(
            source.objects(),
            r#"{"array":["{\"objectName\":\"shop\",\"objectType\":\"secret\",\"objectVersion\":\"0a\"}"]}"#
        );
        assert_eq!(Source::parse("http://v/x/n/"), Ok(Source { vault: "v", name: "n", version: None }));
        for wrong in [
            "",
            "v.vault.azure.net/certificates/n",
            "https://v.net/certificates",
            "https://.net/c/n",
            "https://v/c/",
            "https://v/c/a\"b",
            "https://v/c/n/a b",
        ] {
            assert!(Source::parse(wrong).is_err(), "{wrong}");
        }
    }
}
