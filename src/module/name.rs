//! The names of the modules.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum ModuleName {
    /// Gateway API, pushed to a proxy
    Gateway,
    /// OperatorConfig, and admission policies and CRD conversion that repair themselves
    Guard,
    /// Cloud SQL Auth Proxies for the pods that AuthProxyWorkloads select
    CloudSql,
    /// Managed nginx, ExternalDNS and Key Vault certificates, as on AKS
    AppRouting,
}

impl ModuleName {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Guard => "guard",
            Self::AppRouting => "app-routing",
            Self::CloudSql => "cloud-sql",
        }
    }

    /// The type of the module's condition in the OperatorConfig's status.
    pub fn condition(self) -> &'static str {
        match self {
            Self::Gateway => "GatewayReady",
            Self::Guard => "GuardReady",
            Self::AppRouting => "AppRoutingReady",
            Self::CloudSql => "CloudSqlReady",
        }
    }
}
