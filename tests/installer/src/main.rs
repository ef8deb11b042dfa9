//! Installs conda-forge packages for the testbed, on a machine that has no micromamba.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};
use reqwest::Client;

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [prefix, downloads, packages @ ..] = arguments.as_slice() else {
        bail!("usage: installer PREFIX DOWNLOADS PACKAGE[=VERSION]...");
    };
    let spec = |text: &String| {
        MatchSpec::from_str(text, ParseStrictness::Lenient).with_context(|| format!("{text} does not name a package"))
    };
    let specs = packages.iter().map(spec).collect::<Result<_>>()?;
    let (client, downloads) = (client()?, Path::new(downloads));

    let records = resolve(&client, downloads, specs).await?;
    let bytes: u64 = records.iter().filter_map(|record| record.package_record.size).sum();
    eprintln!("Fetching {} packages, of {} MB", records.len(), bytes / 1_000_000);
    let installer = Installer::new().with_download_client(client);
    let installer = installer.with_package_cache(PackageCache::new(downloads.join("packages")));
    installer.install(prefix, records).await.with_context(|| format!("cannot install into {prefix}"))?;
    Ok(())
}

/// An HTTP client that uses the system's trust store, and follows `HTTPS_PROXY` and `NO_PROXY`.
fn client() -> Result<Client> {
    #[expect(deprecated, reason = "the same provider as the operator's")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A download may take long, so the timeout limits only the time without data.
    let patience = Duration::from_secs(120);
    let builder = Client::builder().user_agent("troupe-testbed").connect_timeout(patience).read_timeout(patience);
    builder.build().context("cannot set up TLS")
}

/// Resolves `specs` to packages for this machine, with all their dependencies.
async fn resolve(client: &Client, downloads: &Path, specs: Vec<MatchSpec>) -> Result<Vec<RepoDataRecord>> {
    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(downloads.into()))?;
    let gateway = Gateway::builder().with_client(client.clone()).with_cache_dir(downloads.join("index")).finish();
    let platform = Subdir::current().context("conda has no name for this platform")?;
    let query = gateway.query([channel], [platform, Subdir::NoArch], specs.clone()).recursive(true);
    let index = query.await.context("cannot read conda-forge's index")?.repodata;

    let machine = VirtualPackages::detect(&VirtualPackageOverrides::from_env(), None)?;
    let virtual_packages = machine.into_generic_virtual_packages().collect();
    let task = SolverTask { specs, virtual_packages, ..SolverTask::from_iter(&index) };
    Ok(resolvo::Solver.solve(task).context("conda-forge has no such packages for this machine")?.records)
}
