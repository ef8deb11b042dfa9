//! Certificates from Key Vault. The CSI driver copies one into a Secret, as a SecretProviderClass tells it, for as long as
//! some pod mounts that class.

mod gateway;
mod mirror;
mod names;
mod owners;
mod placeholder;
mod provider_class;
mod request;
mod source;

use std::marker::PhantomData;

use troupe_actors::Operator;

use super::nginx::Nginx;
use crate::api::ingress::Ingress;
pub use mirror::MirroredEvent;
pub use names::{URI, name_for_ingress, name_for_nginx};
use placeholder::EventReporter;
pub use source::{Source, allowed_source};

pub fn install(operator: Operator) -> Operator {
    let operator = operator.reconciler(owners::Ingresses).reconciler(owners::Controllers).reconciler(gateway::Gateways);
    mirror::install(operator.reconciler(placeholder::Placeholders))
        .reconciler(EventReporter::<Ingress>(PhantomData))
        .reconciler(EventReporter::<Nginx>(PhantomData))
        .reconciler(EventReporter::<gateway::Gateway>(PhantomData))
}
