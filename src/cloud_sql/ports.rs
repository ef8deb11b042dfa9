//! The ports that one proxy listens on.

#[derive(Clone, Default)]
pub struct Ports {
    pub health: i32,
    pub admin: i32,
    /// Each instance's port, in the order of `spec.instances`. It is 0 for an instance that has a socket.
    pub instances: Vec<i32>,
}
