//! Translates Ingresses to the IR, and binds IngressClasses to data planes.

mod apisix_annotations;
mod class;
mod reconciler;
mod translation;

pub use class::{IngressClasses, data_plane_of};
pub use reconciler::Ingresses;
pub use translation::{TranslatedIngress, certificates, translate};
