//! Empties the proxy of a data plane that has been deleted.

use std::time::Duration;

use tokio::time::{sleep, sleep_until};
use troupe_actors::{Gate, Key};

use crate::gateway::engine::{AdminEndpoint, Engine, Failure, OwnershipMarker};
use crate::gateway::ir::Config;

const ATTEMPTS: u32 = 10;
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// A proxy that another data plane has taken over is left alone.
pub async fn clear(data_plane: Key, engine: &dyn Engine, endpoint: AdminEndpoint, gate: Gate) {
    for attempts_left in (0..ATTEMPTS).rev() {
        match attempt(&data_plane, engine, &endpoint, &gate).await {
            Ok(()) => return,
            Err(_) if attempts_left > 0 => sleep(RETRY_AFTER).await,
            Err(failure) => {
                tracing::warn!(dataplane = %data_plane, endpoint = endpoint.url, "cannot empty a proxy: {failure}")
            }
        }
    }
}

async fn attempt(data_plane: &Key, engine: &dyn Engine, endpoint: &AdminEndpoint, gate: &Gate) -> Result<(), Failure> {
    let is_ours = |marker: OwnershipMarker| marker.owner == data_plane.to_string();
    let Some(delivery) = engine.delivery() else { return Ok(()) };
    let mut connection = delivery.connect(endpoint)?;
    let marker = connection.inspect().await?.marker;
    let Some(permit) = gate.permit() else { return Ok(()) };
    let empty = Config::empty(data_plane.clone(), endpoint.controller.clone()).into();
    if marker.is_some_and(is_ours) {
        connection.prepare(&empty, None).await?.push(&permit).await?;
    }
    // This may also be due for an earlier write that has emptied the proxy.
    if let Some(later) = connection.repeat_at() {
        sleep_until(later).await;
        // Another data plane may have taken the proxy meanwhile.
        if connection.inspect().await?.marker.is_none_or(is_ours) {
            connection.prepare(&empty, None).await?.push(&permit).await?;
        }
    }
    Ok(())
}
