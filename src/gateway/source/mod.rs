//! Sources: the reconcilers that translate Kubernetes objects to the IR, and write those objects' status.
//!
//! A source reads its engine's capabilities, and never its name.

pub mod annotations;
pub mod apisix;
pub mod gateway;
pub mod ignored;
pub mod ingress;
pub mod ingress_nginx;
mod publish;
pub mod route;
mod translation;
pub mod translator;
