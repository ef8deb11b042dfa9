//! The ports that one proxy listens on.

/// Those of one proxy.
#[derive(Clone, Default)]
pub struct Ports {
    pub health: i32,
    pub admin: i32,
    /// By position; 0 for an instance that has a socket.
    pub instances: Vec<i32>,
}
