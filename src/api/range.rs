//! IP address ranges in CIDR notation.
//!
//! Addresses are not read by `IpNet`'s own parser, whose rule for leading zeros suits neither APISIX nor the API
//! server.

use std::net::IpAddr;

use ipnet::IpNet;

/// Parses a range, or a bare address as a range of one. Leading zeros and signs are refused, because APISIX accepts
/// some such ranges and then fails every route.
pub fn parse_range(text: &str) -> Option<IpNet> {
    let Some((address, prefix)) = text.split_once('/') else { return text.parse::<IpAddr>().ok().map(IpNet::from) };
    let length = prefix.parse::<u8>().ok().filter(|length| length.to_string() == prefix)?;
    IpNet::new(address.parse().ok()?, length).ok()
}

pub fn is_range(text: &str) -> bool {
    parse_range(text).is_some()
}

/// Whether `text` can be one of a Service's `loadBalancerSourceRanges`. The prefix length is required, and the API
/// server has long allowed leading zeros.
pub fn is_source_range(text: &str) -> bool {
    let parse = || {
        let (address, prefix) = text.split_once('/')?;
        let octets: Option<Vec<u8>> = address.split('.').map(|octet| octet.parse().ok()).collect();
        let v4 = octets.and_then(|octets| <[u8; 4]>::try_from(octets).ok()).map(IpAddr::from);
        IpNet::new(v4.or_else(|| address.parse().ok())?, prefix.parse().ok()?).ok()
    };
    parse().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_address_is_a_range_of_one() {
        assert_eq!(["10.0.0.1", "::1"].map(parse_range), ["10.0.0.1/32", "::1/128"].map(|text| text.parse().ok()));
    }

    #[test]
    fn only_source_ranges_may_have_leading_zeros_and_must_have_a_length() {
        for (text, expected) in [
            ("10.0.0.1/8", [true, true]),
            ("::ffff:10.0.0.1/128", [true, true]),
            ("10.0.0.1", [true, false]),
            ("10.00.000.0/8", [false, true]),
            ("10.0.0.0/008", [false, true]),
            ("10.0.0.0/33", [false, false]),
            ("::/129", [false, false]),
            ("10.0.0/8", [false, false]),
            ("10.0.0.0/", [false, false]),
            ("", [false, false]),
        ] {
            assert_eq!([is_range(text), is_source_range(text)], expected, "{text}");
        }
    }
}
