//! The connections to the API server. They are replaced together, because after a partition a dead one looks idle.

use std::cell::RefCell;
use std::rc::Rc;

use tokio::sync::watch;
use troupe_observability::describe;

use super::error::{ApiError, unreachable};
use crate::types::Error;

/// Changes when the connections may be dead. Its value counts the times that the cluster was restored from a backup.
pub(crate) type ReconnectSignal = watch::Receiver<u32>;

#[derive(Clone)]
pub(super) struct Pool {
    config: Rc<kube::Config>,
    current: Rc<RefCell<(kube::Client, ReconnectSignal)>>,
}

impl Pool {
    pub fn new(config: kube::Config, reconnects: ReconnectSignal) -> Result<Self, Error> {
        let client = kube::Client::try_from(config.clone())
            .map_err(|error| Error::Kubeconfig(format!("cannot use the kubeconfig: {}", describe(&error))))?;
        Ok(Self { config: config.into(), current: Rc::new((client, reconnects).into()) })
    }

    /// Runs one request, and fails it with a timeout if a reconnect is signalled meanwhile.
    pub async fn run<T>(&self, request: impl AsyncFnOnce(kube::Client) -> Result<T, ApiError>) -> Result<T, ApiError> {
        let (client, mut reconnects) = self.client()?;
        tokio::select! {
            biased;
            response = request(client) => response,
            Ok(()) = reconnects.changed() => Err(ApiError::TimedOut),
        }
    }

    fn client(&self) -> Result<(kube::Client, ReconnectSignal), ApiError> {
        let (client, reconnects) = &mut *self.current.borrow_mut();
        if reconnects.has_changed().unwrap_or(false) {
            *client = kube::Client::try_from((*self.config).clone()).map_err(unreachable)?;
            reconnects.mark_unchanged();
        }
        Ok((client.clone(), reconnects.clone()))
    }
}
