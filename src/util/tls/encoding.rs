//! Reads and writes PEM.

use pem::{EncodeConfig, LineEnding, Pem};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::x509::parse;

/// One PEM block, with LF line ends.
pub fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(&Pem::new(label, der), EncodeConfig::new().set_line_ending(LineEnding::LF))
}

/// The certificates in PEM text. The error is the position of the first damaged one, counted from 1.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, usize> {
    let text = with_line_breaks(pem);
    let blocks = text.match_indices("-----BEGIN CERTIFICATE-----").map(|(start, begin)| {
        let end = text[start + begin.len()..].find("-----BEGIN ").map_or(text.len(), |next| start + begin.len() + next);
        CertificateDer::from_pem_slice(&text.as_bytes()[start..end]).ok().filter(|der| parse(der).is_some())
    });
    blocks.enumerate().map(|(position, der)| der.ok_or(position + 1)).collect()
}

pub fn private_key(pem: &[u8]) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(with_line_breaks(pem).as_bytes()).ok()
}

/// Starts a line at every PEM marker. The parser finds a marker only there, and so would miss those in files that were
/// concatenated, indented or saved with a BOM.
fn with_line_breaks(pem: &[u8]) -> String {
    String::from_utf8_lossy(pem).replace("-----BEGIN ", "\n-----BEGIN ").replace("-----END ", "\n-----END ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_is_read_however_an_editor_saved_it() {
        let issue = || rcgen::generate_simple_self_signed(["a.test".into()]).unwrap().cert;
        let (first, second) = (issue(), issue());
        assert_eq!(to_pem("CERTIFICATE", first.der()), first.pem());
        let chain = first.pem() + &second.pem();
        for text in [
            chain.replace('\n', "\r\n"),
            chain.replace('\n', "\n  "),
            chain.replace('\n', "\n\n"),
            format!("\u{feff}{}\u{feff}{}", first.pem(), second.pem()),
            first.pem().trim_end().to_owned() + &second.pem(),
        ] {
            assert_eq!(certificates(text.as_bytes()), Ok(vec![first.der().clone(), second.der().clone()]), "{text}");
        }
        assert_eq!(certificates(&chain.as_bytes()[..chain.len() - 40]), Err(2));
    }
}
