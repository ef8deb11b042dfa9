//! On one proxy, a hostname belongs to the namespace that claimed it first, until that namespace's last claim goes.
//!
//! This module decides what each object must do without, because it belongs to another namespace.

mod certificates;
mod claims;
mod decider;
mod decisions;
mod frontends;
mod one_route;
mod routes;

use troupe_actors::View;

use crate::gateway::ir::{Frontend, Restrictions};
use decider::Decider;

pub use claims::Owners;
pub use decider::Claimants;
pub use decisions::Decisions;
pub use one_route::{claim_new_hostnames, repeats_claims};
pub use routes::have_same_claims;

/// Decides every claim, starting from the `stored` owners. Returns the decisions, the frontends without what they are
/// denied, and the new owners.
pub fn decide(claimants: &Claimants<'_>, stored: &Owners, view: &View<'_>) -> (Decisions, Vec<Frontend>, Owners) {
    let mut decider = Decider::new(claimants, stored, view);
    claimants.frontends.iter().for_each(|frontend| decider.claim_for_frontend(frontend));
    claimants.routes.iter().for_each(|effective| decider.claim_for_route(effective));
    decider.claims.settle(stored, claimants.capabilities);

    let mut frontends: Vec<_> =
        claimants.frontends.iter().map(|frontend| decider.restrict_frontend(frontend)).collect();
    let restrictions = claimants.routes.iter().map(|effective| (&effective.id, decider.restrict_route(effective)));
    let restrictions = restrictions.filter(|(_, restrictions)| *restrictions != Restrictions::default());
    let restrictions = restrictions.map(|(id, restrictions)| (id.clone(), restrictions)).collect();
    decider.name_certificates(&mut frontends, &restrictions);
    let owners = decider.claims.owners(stored);
    (
        Decisions {
            restrictions,
            wide_claimants: routes::wide_claimants(&claimants.routes),
            unserved: decider.unserved,
        },
        frontends,
        owners,
    )
}
