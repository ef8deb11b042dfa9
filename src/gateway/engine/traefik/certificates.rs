//! Which certificates Traefik is sent.
//!
//! Traefik picks a certificate by the names in it, whichever listener or Ingress named it: one that lists the host, or
//! else one with a wildcard for it, and among equals any. So of two that collide, one has to be withheld.

use std::collections::{BTreeMap, HashMap};

use crate::gateway::engine::translation::Rejected;
use crate::gateway::ir::{Certificate, Config, ServerCertificate, hostname};

pub struct Choice<'a> {
    pub sent: Vec<Candidate<'a>>,
    /// For clients that ask for a name which no certificate has. On somebody else's Traefik, that is theirs to set.
    pub default: Option<&'a Certificate>,
    /// What is not presented as it was asked for, by id, and why.
    pub skipped: Rejected,
}

/// One certificate, with everything that names it.
pub struct Candidate<'a> {
    pub certificate: &'a Certificate,
    pub users: Vec<&'a ServerCertificate>,
    /// Why it is not sent. It completes "the certificate in Secret …".
    skipped: Option<String>,
}

impl Candidate<'_> {
    fn has_expired(&self) -> bool {
        self.users[0].has_expired
    }

    fn is_foreign(&self, name: &str) -> bool {
        self.users.iter().all(|user| user.foreign_names.iter().any(|foreign| **foreign == *name))
    }
}

/// The candidates, the oldest first, and indexes of their positions.
struct Store<'a> {
    all: Vec<Candidate<'a>>,
    listing: HashMap<&'a str, Vec<usize>>,
    /// For each hostname, the certificates that it names and that cover it.
    named: BTreeMap<&'a str, Vec<usize>>,
}

pub fn choose(config: &Config) -> Choice<'_> {
    let mut store = Store::new(config);
    store.withhold_listers_of_others_hosts();
    store.break_ties();
    store.keep_one_for_each_list_of_names();

    let (sent, unsent): (Vec<_>, Vec<_>) = store.all.into_iter().partition(|candidate| candidate.skipped.is_none());
    let is_for_other_names = |own: &&ServerCertificate| {
        !own.hostnames.is_empty() && !own.hostnames.iter().any(|name| own.certificate.overlaps(name))
    };
    let for_other_names = || sent.iter().flat_map(|candidate| &candidate.users).copied().filter(is_for_other_names);
    let default = config.data_plane.default_certificate.as_deref().map(|default_certificate| {
        let asked = config.frontends.iter().flat_map(|frontend| &frontend.certificates).find(|own| own.is_default);
        asked.or_else(|| for_other_names().next()).map_or(default_certificate, |own| &own.certificate)
    });

    let collided =
        unsent.iter().flat_map(|candidate| candidate.users.iter().map(|user| (*user, candidate.skipped.as_deref())));
    let unpicked = for_other_names().filter(|own| default.is_none_or(|default| *default != *own.certificate));
    let skipped = collided.chain(unpicked.map(|user| (user, None))).map(|(user, why)| {
        let why = why.unwrap_or("lists none of the hostnames that it is named for");
        (
            user.id.clone(),
            format!("The certificate in Secret {} {why}. Traefik picks by name, so it is not presented", user.secret),
        )
    });
    Choice { skipped: skipped.collect(), sent, default }
}

impl<'a> Store<'a> {
    fn new(config: &'a Config) -> Self {
        let (mut all, mut positions) = (Vec::<Candidate<'a>>::new(), HashMap::new());
        for presented in config.frontends.iter().flat_map(|frontend| &frontend.certificates) {
            let certificate = &*presented.certificate;
            let position = *positions.entry(&certificate.fingerprint).or_insert_with(|| {
                all.push(Candidate { certificate, users: Vec::new(), skipped: None });
                all.len() - 1
            });
            all[position].users.push(presented);
            // Copies of one certificate may come with and without their intermediates.
            if certificate.chain.len() > all[position].certificate.chain.len() {
                all[position].certificate = certificate;
            }
        }

        let (mut listing, mut named, mut unasked) =
            (HashMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (position, Candidate { certificate, users, .. }) in all.iter().enumerate() {
            certificate.listed.iter().for_each(|name| listing.entry(&**name).or_default().push(position));
            for user in users {
                let hosts = user.named_for().filter(|host| certificate.covers(host));
                hosts.for_each(|host| named.entry(&**host).or_default().push(position));
                user.covered_names.iter().for_each(|host| unasked.entry(&**host).or_default().push(position));
            }
        }
        // A listener with a wildcard or no hostname names its certificate for the hosts that name no other.
        unasked.into_iter().for_each(|(host, positions)| _ = named.entry(host).or_insert(positions));
        Self { all, listing, named }
    }

    /// Those that are still to be sent.
    fn listing(&self, name: &str) -> Vec<usize> {
        let all = self.listing.get(name).into_iter().flatten().copied();
        all.filter(|position| self.all[*position].skipped.is_none()).collect()
    }

    /// The newest goes first, so of two in one namespace that list each other's hosts, the older stays and serves both.
    fn withhold_listers_of_others_hosts(&mut self) {
        let mut order: Vec<_> = (0..self.all.len()).rev().collect();
        order.sort_by_key(|position| !self.all[*position].has_expired());
        for position in order {
            let mut exact = self.all[position].certificate.listed.iter().filter(|name| !name.starts_with('*'));
            if let Some(host) = exact.find(|host| self.displaces(position, host)) {
                self.all[position].skipped = Some(format!("also lists {host}, which has another certificate"));
            }
        }
    }

    /// Whether a candidate that lists `host` would be presented in place of the one that belongs there.
    fn displaces(&self, position: usize, host: &str) -> bool {
        let (candidate, named) = (&self.all[position], self.named.get(host));
        if named.is_some_and(|named| named.contains(&position)) {
            return false;
        }
        if candidate.is_foreign(host) {
            let wildcard = hostname::parent_wildcard(host);
            let others =
                [Some(host), wildcard.as_deref()].into_iter().flatten().filter_map(|name| self.listing.get(name));
            return others.flatten().any(|other| *other != position && !self.all[*other].is_foreign(host));
        }
        let mut own = named.into_iter().flatten().map(|own| &self.all[*own]);
        own.any(|own| own.skipped.is_none() && (!own.has_expired() || candidate.has_expired()))
    }

    fn break_ties(&mut self) {
        for (host, named) in std::mem::take(&mut self.named) {
            let name = match hostname::parent_wildcard(host) {
                Some(wildcard) if self.listing(host).is_empty() => wildcard,
                _ => host.into(),
            };
            let tied = self.listing(&name);
            // Where the host names them all, any of them will do, unless a client might not take its type of key.
            let key_type = |own: &usize| &self.all[*own].certificate.key_type;
            let will_do =
                |own| named.contains(own) && !self.all[*own].has_expired() && key_type(own) == key_type(&tied[0]);
            if !tied.iter().all(will_do) {
                self.keep_best(&tied, &name);
            }
        }
    }

    /// Traefik's store holds one certificate for a list of names, so it cannot serve an RSA and an ECDSA key side by side.
    fn keep_one_for_each_list_of_names(&mut self) {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (position, candidate) in self.all.iter().enumerate().filter(|(_, own)| own.skipped.is_none()) {
            alike.entry(&candidate.certificate.listed[..]).or_default().push(position);
        }
        for (names, tied) in alike {
            names.first().into_iter().for_each(|name| self.keep_best(&tied, name));
        }
    }

    fn keep_best(&mut self, tied: &[usize], name: &str) {
        let best = tied.iter().min_by_key(|own| (self.all[**own].has_expired(), self.all[**own].is_foreign(name)));
        for loser in tied.iter().filter(|own| Some(*own) != best) {
            let fault = if self.all[*loser].has_expired() { "has expired, and " } else { "" };
            self.all[*loser].skipped = Some(format!("{fault}shares the name {name} with another certificate"));
        }
    }
}
