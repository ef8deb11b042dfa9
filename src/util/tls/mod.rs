//! Reads, checks and issues certificates.

mod encoding;
mod issue;
mod key_pair;
mod provider;
mod serving;
mod unverified;
mod x509;

pub use encoding::{certificates, private_key, to_pem};
pub use issue::{Issued, issue};
pub use key_pair::{KeyPair, key_matches};
pub use provider::{client, server};
pub use serving::ServingCertificate;
pub use unverified::unverifying_client;
pub use x509::{addresses, dns_names, parse, validity};
