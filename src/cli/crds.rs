//! `troupe crds`: prints the CRDs of the chosen modules.

use super::args::{Crds, Webhooks};
use super::output::print;
use crate::manager::{core_declaration, declaration};
use crate::module::Installation;
use crate::util::NAME;

pub fn run(arguments: Crds) -> anyhow::Result<()> {
    let Webhooks { webhook_service: service, webhook_url: url } = arguments.webhooks;
    let installation = Installation { service, url, ..Installation::new(arguments.namespace, NAME.into()) };
    let crds = arguments.modules.each().into_iter().flat_map(|module| declaration(module, &installation).crds);
    let crds = crds.chain(core_declaration(&installation).crds);
    let documents: Vec<_> = crds.map(|crd| serde_saphyr::to_string(&crd)).collect::<Result<_, _>>()?;
    print(documents.join("---\n").as_bytes())
}
