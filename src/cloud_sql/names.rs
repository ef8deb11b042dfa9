//! The names of the proxies' containers and volumes. They must be cloud-sql-proxy-operator's, or troupe would not
//! recognize the proxies in that operator's pods.

use troupe_actors::Key;

pub const PREFIX: &str = "csql-";
const LIMIT: usize = 63;

pub fn container(proxy: &Key) -> String {
    name(&format!("{}-{}", proxy.namespace(), proxy.name()))
}

pub fn volume(proxy: &Key, purpose: &str) -> String {
    name(&format!("{}-{}", proxy.name(), purpose.to_lowercase().replace(':', "-")))
}

fn name(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let hash = format!("-{:x}", fnv1a(text));
    let ends = |text: &str| {
        let kept = (LIMIT - PREFIX.len() - hash.len()) / 2;
        format!(
            "{}{}{hash}",
            &text[..text.floor_char_boundary(kept)],
            &text[text.ceil_char_boundary(text.len() - kept)..]
        )
    };
    let mut short = if PREFIX.len() + text.len() > LIMIT { ends(text) } else { text.into() };
    // cloud-sql-proxy-operator's name would be invalid here, so no existing pod has it and troupe may differ. The hash
    // keeps `a.b` apart from `a-b`.
    if !short.chars().all(is_plain) || short.ends_with('-') {
        let plain = text.replace(|c| !is_plain(c), "-");
        short = if PREFIX.len() + plain.len() + hash.len() > LIMIT { ends(&plain) } else { plain + &hash };
    }
    PREFIX.to_owned() + &short.to_lowercase()
}

fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_long_name_keeps_its_ends_and_an_unpadded_hash() {
        assert_eq!([fnv1a(""), fnv1a("foobar")], [0x811c_9dc5, 0xbf9c_f968]);
        assert_eq!(volume(&Key::new("shop", "db"), "unix-P:r:i"), "csql-db-unix-p-r-i");
        assert_eq!(name(&"a".repeat(58)).len(), 63);
        let texts = || (0..).map(|number| format!("{}{}{number:04}", "a".repeat(30), "b".repeat(30)));
        for (digits, kept) in [(8, 24), (7, 25)] {
            let text = texts().find(|text| format!("{:x}", fnv1a(text)).len() == digits).unwrap();
            assert_eq!(name(&text), format!("csql-{}{}-{:x}", &text[..kept], &text[64 - kept..], fnv1a(&text)));
        }
        assert_ne!(name("a.b"), name("a-b"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_name_is_one_that_kubernetes_takes(text in "[a-zA-Zé._-]{1,90}") {
            let name = name(&text);
            prop_assert!(name.len() <= LIMIT && !name.contains('.') && crate::api::is_dns_name(&name), "{}", name);
        }
    }
}
