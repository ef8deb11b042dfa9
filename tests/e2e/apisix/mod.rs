//! What the APISIX engine writes, against the testbed's stand-in for the admin API.

mod compat;
mod consumers;
mod crds;
mod documents;
mod env;
mod every_kind;
mod faults;
mod gateway_proxy;
mod identity;
mod namespaces;
mod plan;
mod plugins;
mod policies;
mod recovery;
mod reviews;
mod routes;
mod tls;
mod upgrade;
mod upstreams;
mod writes;

use anyhow::{Context, Result};
use testbed::AdminMode;

use crate::elements;
use crate::shared_cluster;
use env::ApisixEnv;

const MODES: [AdminMode; 2] = [AdminMode::Standalone, AdminMode::Etcd];

/// Runs `test` in a new namespace with a new stand-in, and fails if the stand-in recorded a violation.
fn in_mode(mode: AdminMode, test: impl Fn(&ApisixEnv) -> Result<()>) -> Result<()> {
    let env = ApisixEnv::start(shared_cluster()?, mode)?;
    test(&env).with_context(|| format!("in {mode:?} mode, with the violations {:?}", env.violations()))?;
    assert_eq!(env.violations(), [""; 0], "in {mode:?} mode");
    Ok(())
}

/// Runs `test` in both admin modes. The runs are concurrent, because most of a test is waiting.
fn in_both_modes(test: impl Fn(&ApisixEnv) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let runs = MODES.map(|mode| {
            let (thread, test) = (std::thread::Builder::new().name(format!("{mode:?}")), &test);
            thread.spawn_scoped(scope, move || in_mode(mode, test))
        });
        runs.into_iter().try_for_each(|run| run?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// The id that the Go controller gives a name: its CRC-32.
fn legacy_id(name: &str) -> String {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    format!("{:x}", !name.bytes().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(byte), shift)))
}
