//! JSON Web Key Sets. A proxy rejects a whole configuration for a set in which it can read no key, so only keys that it
//! is sure to read are passed on.

use std::collections::BTreeSet;

use data_encoding::BASE64URL_NOPAD;
use ring::agreement::{self, ECDH_P256, ECDH_P384, EphemeralPrivateKey, UnparsedPublicKey};
use ring::rand::SystemRandom;
use serde_json::{Value, json};

const MAX_KEYS: usize = 32;

/// The public signing keys of a set, sorted, and with only the fields that a check needs. An error follows the name of
/// the set.
pub fn normalize(text: &str) -> Result<String, String> {
    let set: Value = serde_json::from_str(text).map_err(|_| "is not JSON")?;
    let keys = set["keys"].as_array().ok_or("has no list of keys")?;
    if keys.len() > MAX_KEYS {
        return Err(format!("has more than {MAX_KEYS} keys"));
    }
    let usable: BTreeSet<_> = keys.iter().filter_map(public_key).map(|key| key.to_string()).collect();
    match usable.is_empty() {
        true => Err("has no public key for signatures: RSA of 2,048 to 8,192 bits, P-256, P-384 or Ed25519".into()),
        false => Ok(format!(r#"{{"keys":[{}]}}"#, Vec::from_iter(usable).join(","))),
    }
}

fn public_key(key: &Value) -> Option<Value> {
    let bytes = |name: &str| BASE64URL_NOPAD.decode(key[name].as_str()?.trim_end_matches('=').as_bytes()).ok();
    let encoded = |bytes: &[u8]| BASE64URL_NOPAD.encode(bytes);
    let (mut public, algorithms): (_, &[_]) = match (key["kty"].as_str()?, key["crv"].as_str()) {
        _ if key["use"].as_str().is_some_and(|purpose| purpose != "sig") => return None,
        ("RSA", _) => {
            let [n, e] =
                ["n", "e"].map(|name| Some(Vec::from_iter(bytes(name)?.into_iter().skip_while(|it| *it == 0))));
            let n = n.filter(|n| (256..=1024).contains(&n.len()) && n.last().is_some_and(|last| last % 2 == 1))?;
            let e = e.filter(|e| matches!(e[..], [3] | [1, 0, 1]))?;
            let algorithms = &["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"];
            (json!({"kty": "RSA", "n": encoded(&n), "e": encoded(&e)}), algorithms)
        }
        ("EC", Some(name @ ("P-256" | "P-384"))) => {
            let (curve, algorithms) = if name == "P-256" { (&ECDH_P256, &["ES256"]) } else { (&ECDH_P384, &["ES384"]) };
            let (x, y) = bytes("x").zip(bytes("y")).filter(|(x, y)| is_on_curve(curve, x, y))?;
            (json!({"kty": "EC", "crv": name, "x": encoded(&x), "y": encoded(&y)}), algorithms)
        }
        ("OKP", Some("Ed25519")) => {
            (json!({"kty": "OKP", "crv": "Ed25519", "x": encoded(&bytes("x").filter(|x| x.len() == 32)?)}), &["EdDSA"])
        }
        _ => return None,
    };
    if let Some(algorithm) = key["alg"].as_str() {
        public["alg"] = algorithms.contains(&algorithm).then_some(algorithm)?.into();
    }
    if let Some(id) = key["kid"].as_str() {
        public["kid"] = (id.len() <= 256 && !id.contains(char::is_control)).then_some(id)?.into();
    }
    Some(public)
}

/// ring checks a point only as a part of using it.
fn is_on_curve(curve: &'static agreement::Algorithm, x: &[u8], y: &[u8]) -> bool {
    let (own, point) = (EphemeralPrivateKey::generate(curve, &SystemRandom::new()), [&[4], x, y].concat());
    x.len() == y.len()
        && own.and_then(|own| agreement::agree_ephemeral(own, &UnparsedPublicKey::new(curve, point), |_| ())).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_signing_keys_stay_and_their_order_does_not_count() {
        let [modulus, point] = [256, 32].map(|length| BASE64URL_NOPAD.encode(&vec![0xab; length]));
        let rsa = |id: &str| json!({"kty": "RSA", "kid": id, "n": modulus, "e": "AQAB"});
        let mut with_private_part = rsa("b");
        with_private_part["d"] = "secret".into();
        let unusable = json!([
            {"kty": "oct", "k": "c2VjcmV0"},
            {"kty": "EC", "crv": "P-256", "x": point, "y": point},
            {"kty": "RSA", "n": point, "e": "AQAB"},
            {"kty": "RSA", "use": "enc", "n": modulus, "e": "AQAB"},
            {"kty": "RSA", "alg": "ES256", "n": modulus, "e": "AQAB"},
            7,
        ]);
        assert!(normalize(&json!({"keys": unusable}).to_string()).is_err());
        let mixed = json!({"keys": [with_private_part, unusable[0], rsa("a")]});
        assert_eq!(normalize(&mixed.to_string()), Ok(json!({"keys": [rsa("a"), rsa("b")]}).to_string()));
    }
}
