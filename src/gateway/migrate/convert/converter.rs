//! What the conversion of a line looks things up in.

use troupe_actors::Simulation;

use super::services::Services;
use crate::gateway::routing::Router;

pub struct Converter<'c, 'a> {
    pub router: &'c Router<'a>,
    pub simulation: &'c mut Simulation,
    pub services: &'c mut Services,
}
