//! Certificates from Key Vault. A SecretProviderClass tells the CSI driver to copy a certificate into a Secret, which
//! the driver does only while some pod mounts that class. So troupe makes the class, and a placeholder pod to mount it.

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
