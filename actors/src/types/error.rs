//! The crate's error type.

/// Why an operator could not start, or had to stop. Each message is one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kubeconfig, or the pod's service account, is unusable.
    #[error("{0}")]
    Kubeconfig(String),
    /// The Lease settings break client-go's rules.
    #[error("{0}")]
    Lease(String),
    /// The API server keeps refusing a request that has never succeeded, usually because a permission is missing.
    #[error("{0}")]
    Refused(String),
    /// The reconcilers' declarations contradict each other.
    #[error("{0}")]
    Wiring(String),
    /// An actor that the operator cannot work without has stopped.
    #[error("the {0} actor died; stopping, so that a fresh process can take over")]
    ActorDied(String),
    /// The operating system refused a thread, a signal handler or a file watch.
    #[error("cannot {0}")]
    System(String, #[source] std::io::Error),
}
