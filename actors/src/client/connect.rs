//! Loads the kubeconfig, and waits for the API server to be ready.

use std::path::Path;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use troupe_observability::describe;

use super::api::Api;
use super::retry::RetryState;
use crate::types::{Error, Settings};

/// Reads the kubeconfig at `path`; or else the one that kubectl would use; or else the pod's service account.
pub(crate) async fn load_config(path: Option<&Path>) -> Result<kube::Config, Error> {
    let named = std::env::var("KUBECONFIG").ok().filter(|paths| !paths.is_empty());
    let (source, read) = match (path, &named) {
        (Some(path), _) => (path.display().to_string(), Kubeconfig::read_from(path)),
        (None, Some(paths)) => (paths.clone(), read_all(paths)),
        (None, None) => match Kubeconfig::read() {
            Err(KubeconfigError::FindPath | KubeconfigError::ReadConfig(..)) => return in_cluster(),
            read => ("~/.kube/config".into(), read),
        },
    };
    async { configure(read?).await }.await.map_err(|error| {
        let cause = match &error {
            // The parser's later lines quote the file, which may contain credentials.
            KubeconfigError::Parse(error) => error.to_string().lines().next().unwrap_or_default().to_owned(),
            KubeconfigError::ReadConfig(error, _) => error.to_string(),
            other => describe(other),
        };
        Error::Kubeconfig(format!("cannot use the kubeconfig {source}: {cause}"))
    })
}

/// Merges the files of `KUBECONFIG`. Like kubectl, it skips those that do not exist, as long as one does.
fn read_all(paths: &str) -> Result<Kubeconfig, KubeconfigError> {
    let mut present = std::env::split_paths(paths).filter(|path| path.exists());
    let Some(first) = present.next() else { return Kubeconfig::read() };
    present.try_fold(Kubeconfig::read_from(first)?, |merged, path| merged.merge(Kubeconfig::read_from(path)?))
}

async fn configure(kubeconfig: Kubeconfig) -> Result<kube::Config, KubeconfigError> {
    let mut clusters = kubeconfig.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let names_a_proxy = clusters.any(|cluster| cluster.proxy_url.is_some());
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    // kubectl never applies `HTTPS_PROXY` to a local cluster.
    if !names_a_proxy && matches!(config.cluster_url.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        config.proxy_url = None;
    }
    Ok(config)
}

/// Builds a Tokio runtime for requests that are made outside the actors' thread.
pub(crate) fn new_runtime() -> Result<tokio::runtime::Runtime, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Error::System("start a runtime".into(), error))
}

fn in_cluster() -> Result<kube::Config, Error> {
    kube::Config::incluster().map_err(|error| {
        Error::Kubeconfig(format!("found no kubeconfig, and no pod service account either: {}", describe(&error)))
    })
}

/// Waits, with backoff, until the API server is ready. While it starts, it refuses requests that it will later allow.
pub(crate) async fn wait_until_ready(api: &Api) -> Result<(), Error> {
    let mut retry = RetryState::new("connect to the cluster");
    loop {
        match api.get("/readyz", "*/*").await {
            // Some clusters hide `/readyz`, so a 403 or 404 counts as ready.
            Err(error) if !matches!(error.code(), Some(403 | 404)) => tokio::time::sleep(retry.failed(&error)?).await,
            _ => {
                retry.succeeded();
                return Ok(());
            }
        }
    }
}

impl Settings {
    /// Loads the operator's credentials, for building a client of your own.
    pub async fn load_config(&self) -> Result<kube::Config, Error> {
        let mut config = load_config(self.kubeconfig.as_deref()).await?;
        if let Some(file) = &self.token_file {
            (config.auth_info.token, config.auth_info.token_file) = (None, Some(file.display().to_string()));
        }
        Ok(config)
    }
}
