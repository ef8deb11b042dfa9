//! The routing model as Traefik's dynamic configuration.

use serde_json::{Value, json};

use super::router::{Routers, append};
use super::service::Services;
use super::{Encoded, EntryPoints, Stamp, certificates, stream, tls};
use crate::gateway::engine::Note;
use crate::gateway::model::Config;

/// A middleware that no router uses, and that carries the [`Stamp`].
pub const STAMP: &str = "troupe-stamp";
const STAMP_HEADER: &str = "X-Troupe-Stamp";

pub fn encode(config: &Config, entry_points: &EntryPoints) -> Encoded {
    let mut json = br#"{"http":{"routers":{"#.to_vec();
    let Services { services, transports, mut middlewares, .. } = Routers::write(config, entry_points, &mut json);
    append(&mut json, r#"},"services":"#, &services);
    append(&mut json, r#","serversTransports":"#, &transports);
    let ([tcp, udp], choice) = (stream::encode(config, entry_points), certificates::choose(config));
    let rest = json!({"tcp": tcp, "udp": udp, "tls": tls::section(config, &choice)}).to_string();

    let (note, mut digest) = (Note::of(config), xxhash_rust::xxh3::Xxh3::new());
    // A middleware is named after its content, so the routers and services stand for those too.
    [&json, rest.as_bytes(), json!(note).to_string().as_bytes()].into_iter().for_each(|part| digest.update(part));
    let stamp = Stamp { revision: format!("{:032x}", digest.digest128()), note };
    let carrier = json!({"headers": {"customRequestHeaders": {STAMP_HEADER: json!(stamp).to_string()}}});
    middlewares.0.insert(STAMP.into(), carrier);
    append(&mut json, r#","middlewares":"#, &middlewares.0);
    json.extend_from_slice(b"},");
    json.extend_from_slice(&rest.as_bytes()[1..]);
    json.shrink_to_fit();

    let certificates = choice.sent.iter().map(|candidate| {
        let users = candidate.users.iter().map(|user| (user.id.clone(), user.secret.clone()));
        (candidate.certificate.fingerprint.clone(), users.collect())
    });
    Encoded {
        revision: stamp.revision,
        json: json.into(),
        certificates: certificates.collect(),
        withheld: choice.withheld,
    }
}

pub fn read_stamp(middleware: &Value) -> Option<Stamp> {
    serde_json::from_str(middleware["headers"]["customRequestHeaders"][STAMP_HEADER].as_str()?).ok()
}
