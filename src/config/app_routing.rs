//! The `app-routing` module's settings. Doc comments on the types become the CRD's descriptions.

use std::num::NonZeroU16;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{Image, Interval, Label, Name, Word};
use crate::api::is_dns_name;

/// Managed nginx, ExternalDNS and Key Vault certificates. What says who troupe is to Azure is needed only by the features
/// that use it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AppRoutingSettings {
    /// Stops all of this module's writes.
    pub paused: bool,
    /// Where nginx and ExternalDNS run. By default `app-routing-system`.
    pub namespace: Label,
    /// The registry of the images of nginx and ExternalDNS. By default Microsoft's.
    pub registry: Word,
    /// The client id of the managed identity for Key Vault and for `dnsZoneIds`.
    pub msi: Option<Word>,
    /// The Azure tenant, for Key Vault and DNS.
    pub tenant_id: Option<Word>,
    /// The cluster's Azure region, for DNS.
    pub location: Option<Word>,
    /// The id that marks this cluster's DNS records.
    pub cluster_uid: Option<Word>,
    /// The Azure cloud. By default `AzurePublicCloud`.
    pub cloud: Word,
    /// Whether troupe keeps a NginxIngressController called `default`, and its load balancer. By default `standard`.
    pub default_controller: DefaultController,
    /// Leaves nginx, and all that is made for Ingresses and Services, as it is.
    pub disable_ingress_nginx: bool,
    /// Runs the Dalec build of nginx's image.
    pub enable_dalec_nginx: bool,
    /// Has nginx log requests as JSON, unless its controller has a format.
    pub enable_internal_logging: bool,
    /// The connections, in percent of the mean, at which an nginx pod gets a vote. By default 200.
    pub concurrency_watchdog_threshold: f64,
    /// How many votes in ten passes get an nginx pod evicted. By default 4.
    #[schemars(with = "i32", range(min = 1))]
    pub concurrency_watchdog_votes: NonZeroU16,
    /// The time between the watchdog's passes. By default `1m`.
    pub concurrency_watchdog_interval: Interval,
    /// Leaves SecretProviderClasses and their pods as they are.
    pub disable_keyvault: bool,
    /// The only vaults that certificates may come from. By default any.
    pub allowed_vaults: Vec<Word>,
    /// Has Gateways' listeners get certificates from Key Vault.
    pub enable_gateway_tls: bool,
    /// Allows ExternalDNS objects, and service accounts for Ingresses' certificates.
    pub enable_workload_identity: bool,
    /// Leaves Open Service Mesh alone.
    pub disable_osm: bool,
    /// The resource ids of zones for Ingresses' hosts. The public ones share a resource group, and so do the private ones.
    pub dns_zone_ids: Vec<Zone>,
    /// How often ExternalDNS updates its zones. By default `3m`.
    pub dns_sync_interval: Interval,
    /// The only classes whose Ingresses go into the public zones of `dnsZoneIds`. By default all.
    pub dns_public_ingress_classes: Vec<Name>,
    /// Domains that are kept out of the public zones, such as a private zone below one.
    pub dns_public_excluded_domains: Vec<Name>,
    /// The image of ExternalDNS, in place of the one in `registry`.
    pub external_dns_image: Option<Image>,
    /// Serves DefaultDomainCertificates, from a server or from two files.
    pub enable_default_domain: bool,
    /// The URL of the server that has the default domain's certificate.
    pub default_domain_server_address: Option<Word>,
    /// How often that server is asked for the certificate again. By default `6h`.
    pub default_domain_cert_cache_ttl: Interval,
    /// A file with the default domain's certificate, in place of a server. It counts only in `--config`.
    pub default_domain_cert_path: Option<String>,
    /// A file with that certificate's key. It counts only in `--config`.
    pub default_domain_key_path: Option<String>,
    /// The default domain's zone, for Ingresses' hosts.
    pub default_domain_zone_id: Option<Zone>,
    /// The client id of the identity that may write to the default domain's zone.
    pub default_domain_client_id: Option<Word>,
    /// Puts Gateways' hosts in the default domain's zone too.
    pub enable_default_domain_gateway: bool,
}

impl Default for AppRoutingSettings {
    fn default() -> Self {
        let minutes = |count: u64| Interval(Duration::from_secs(60 * count));
        Self {
            paused: false,
            namespace: Label::of("app-routing-system"),
            registry: Word::of("mcr.microsoft.com"),
            msi: None,
            tenant_id: None,
            location: None,
            cluster_uid: None,
            cloud: Word::of("AzurePublicCloud"),
            default_controller: DefaultController::Standard,
            disable_ingress_nginx: false,
            enable_dalec_nginx: false,
            enable_internal_logging: false,
            concurrency_watchdog_threshold: 200.0,
            concurrency_watchdog_votes: NonZeroU16::MIN.saturating_add(3),
            concurrency_watchdog_interval: minutes(1),
            disable_keyvault: false,
            allowed_vaults: Vec::new(),
            enable_gateway_tls: false,
            enable_workload_identity: false,
            disable_osm: false,
            dns_zone_ids: Vec::new(),
            dns_sync_interval: minutes(3),
            dns_public_ingress_classes: Vec::new(),
            dns_public_excluded_domains: Vec::new(),
            external_dns_image: None,
            enable_default_domain: false,
            default_domain_server_address: None,
            default_domain_cert_cache_ttl: minutes(360),
            default_domain_cert_path: None,
            default_domain_key_path: None,
            default_domain_zone_id: None,
            default_domain_client_id: None,
            enable_default_domain_gateway: false,
        }
    }
}

impl AppRoutingSettings {
    /// The first field that is inconsistent with the others, and why.
    pub(super) fn problem(&self) -> Option<(&'static str, &'static str)> {
        let (zones, is_on) = (&self.dns_zone_ids, self.enable_default_domain);
        let is_in_other_group =
            |one: &Zone| zones.iter().any(|other| one.is_private == other.is_private && !one.is_in_same_group(other));
        let (server, files) = (&self.default_domain_server_address, self.default_domain_cert_path.is_some());
        let is_url = |text: &str| reqwest::Url::parse(text).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        let has_zone = self.default_domain_zone_id.is_some();
        let checks = [
            (self.concurrency_watchdog_threshold <= 100.0, "concurrencyWatchdogThreshold", "must be above 100"),
            (
                zones.iter().any(is_in_other_group),
                "dnsZoneIds",
                "zones of one type must share their subscription and resource group",
            ),
            (
                files != self.default_domain_key_path.is_some(),
                "defaultDomainKeyPath",
                "goes with the certificate's path",
            ),
            (has_zone != self.default_domain_client_id.is_some(), "defaultDomainClientId", "goes with the zone's id"),
            (
                server.as_deref().is_some_and(|text| !is_url(text)),
                "defaultDomainServerAddress",
                "expected an http or https URL",
            ),
            (
                is_on && files == server.is_some(),
                "enableDefaultDomain",
                "needs either a server's address or the paths of two files",
            ),
            (
                !is_on && (files || has_zone || server.is_some()),
                "enableDefaultDomain",
                "must be true, if the default domain has settings",
            ),
        ];
        checks.into_iter().find(|(is_wrong, ..)| *is_wrong).map(|(_, field, message)| (field, message))
    }
}

// `public` and `private` also choose the type of the load balancer. With `off`, an existing controller is left alone.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DefaultController {
    Standard,
    Public,
    Private,
    Off,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct Zone {
    pub id: String,
    pub subscription: String,
    pub group: String,
    pub is_private: bool,
    pub name: String,
}

impl Zone {
    pub fn is_in_same_group(&self, other: &Self) -> bool {
        self.subscription.eq_ignore_ascii_case(&other.subscription) && self.group.eq_ignore_ascii_case(&other.group)
    }
}

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let lower = id.to_ascii_lowercase();
        match lower.split('/').collect::<Vec<_>>()[..] {
            [
                "",
                "subscriptions",
                subscription,
                "resourcegroups",
                group,
                "providers",
                "microsoft.network",
                kind @ ("dnszones" | "privatednszones"),
                name,
            ] if !subscription.is_empty() && !group.is_empty() && is_dns_name(&name.replace('_', "a")) => {
                let [subscription, group, name] =
                    [2, 4, 8].map(|nth| id.split('/').nth(nth).unwrap_or_default().to_owned());
                Ok(Self { subscription, group, is_private: kind != "dnszones", name, id })
            }
            _ => Err(format!(
                "{id:?} is not /subscriptions/S/resourceGroups/G/providers/Microsoft.Network/dnszones/NAME, or privatednszones"
            )),
        }
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.id
    }
}
