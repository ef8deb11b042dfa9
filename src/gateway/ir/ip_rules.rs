//! Admits clients by their address.

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

#[derive(Clone, Debug, PartialEq)]
pub struct IpRules {
    /// `None` allows every address.
    pub allow: Option<Vec<IpNet>>,
    pub deny: Option<Vec<IpNet>>,
}

impl IpRules {
    /// The ranges that pass every one of `all`, for a proxy that has only one allow list. Such a list cannot be empty,
    /// so in place of none there is [`nobody`](Self::nobody).
    pub fn admitted<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<IpNet> {
        let mut admitted = vec![Ipv4Net::default().into(), Ipv6Net::default().into()];
        for Self { allow, deny } in all {
            if let Some(allow) = allow {
                admitted = admitted.iter().flat_map(|one| allow.iter().filter_map(|it| narrower(one, it))).collect();
            }
            admitted = admitted.into_iter().flat_map(|range| without(range, deny.as_deref().unwrap_or(&[]))).collect();
        }
        let nobody = admitted.is_empty().then(Self::nobody);
        IpNet::aggregate(&admitted).into_iter().chain(nobody).collect()
    }

    /// The broadcast address, which no client has.
    pub fn nobody() -> IpNet {
        Ipv4Net::from(std::net::Ipv4Addr::BROADCAST).into()
    }
}

/// Two ranges that overlap are always one within the other.
fn narrower(one: &IpNet, other: &IpNet) -> Option<IpNet> {
    if one.contains(other) { Some(other.trunc()) } else { other.contains(one).then(|| one.trunc()) }
}

fn without(range: IpNet, denied: &[IpNet]) -> Vec<IpNet> {
    let inside: Vec<_> = denied.iter().filter_map(|it| narrower(&range, it)).collect();
    match range.subnets(range.prefix_len() + 1) {
        _ if inside.is_empty() => vec![range],
        Ok(halves) if !inside.contains(&range) => halves.flat_map(|half| without(half, &inside)).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use proptest::prelude::*;

    use super::*;

    fn ranges() -> impl Strategy<Value = Option<Vec<IpNet>>> {
        let range = (any::<u8>(), 24..=32_u8).prop_map(|(last, length)| IpNet::new([10, 0, 0, last].into(), length));
        prop::option::of(prop::collection::vec(range.prop_map(Result::unwrap), 0..4))
    }

    proptest! {
        #[test]
        fn one_list_admits_what_all_the_rules_do(lists in prop::collection::vec((ranges(), ranges()), 0..3)) {
            let rules: Vec<_> = lists.into_iter().map(|(allow, deny)| IpRules { allow, deny }).collect();
            let admitted = IpRules::admitted(&rules);
            for address in (0..=255).map(|last| IpAddr::from([10, 0, 0, last])).chain([IpAddr::from([1; 16])]) {
                let lists = |ranges: &Vec<IpNet>| ranges.iter().any(|range| range.contains(&address));
                let passes = |it: &IpRules| it.allow.as_ref().is_none_or(lists) && !it.deny.as_ref().is_some_and(lists);
                prop_assert_eq!(lists(&admitted), rules.iter().all(passes), "{}", address);
            }
        }
    }
}
