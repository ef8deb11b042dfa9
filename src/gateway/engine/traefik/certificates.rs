//! Which certificates Traefik is sent.
//!
//! Traefik picks a certificate by the names in it, whichever listener or Ingress named it: one that lists the host, or
//! else one with a wildcard for it, and among equals any. So of two that collide, one has to be withheld.

use std::collections::{BTreeMap, HashMap};

use crate::gateway::engine::interface::Certificates;
use crate::gateway::engine::translation::Rejected;
use crate::gateway::ir::{Certificate, Config, Presented, ServerCertificate, hostname};

pub struct Choice<'a> {
    pub sent: Vec<Candidate<'a>>,
    /// The certificate for clients that ask for a name which no certificate has. It is `None` for an external Traefik,
    /// whose administrator sets the default.
    pub default: Option<&'a Certificate>,
    /// Why each certificate is not presented as it was asked for, by the certificate's id.
    pub skipped: Rejected,
}

/// One certificate, with everything that names it.
pub struct Candidate<'a> {
    pub certificate: &'a Certificate,
    pub users: Vec<&'a ServerCertificate>,
    /// Why the certificate is not sent. The text completes "The certificate in Secret …".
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
    store.skip_displacing_certificates();
    store.break_ties();
    store.keep_one_for_each_list_of_names();

    let (sent, unsent): (Vec<_>, Vec<_>) = store.all.into_iter().partition(|candidate| candidate.skipped.is_none());
    let is_for_other_names = |user: &&ServerCertificate| {
        !user.hostnames.is_empty() && !user.hostnames.iter().any(|name| user.certificate.overlaps(name))
    };
    let for_other_names = || sent.iter().flat_map(|candidate| &candidate.users).copied().filter(is_for_other_names);
    let default = config.data_plane.default_certificate.as_deref().map(|default_certificate| {
        let asked = config.frontends.iter().flat_map(|frontend| &frontend.certificates).find(|user| user.is_default);
        asked.or_else(|| for_other_names().next()).map_or(default_certificate, |user| &user.certificate)
    });

    let collided =
        unsent.iter().flat_map(|candidate| candidate.users.iter().map(|user| (*user, candidate.skipped.as_deref())));
    let unpicked = for_other_names().filter(|user| default.is_none_or(|default| *default != *user.certificate));
    let skipped = collided.chain(unpicked.map(|user| (user, None))).map(|(user, why)| {
        let why = why.unwrap_or("lists none of the hostnames that it is named for");
        (
            user.id.clone(),
            format!("The certificate in Secret {} {why}. Traefik picks by name, so it is not presented", user.secret),
        )
    });
    Choice { skipped: skipped.collect(), sent, default }
}

pub fn presented(config: &Config) -> Certificates<'_> {
    let Choice { sent, default, skipped: _ } = choose(config);
    let users = sent.iter().rev().map(|candidate| candidate.users[0]);
    let by_name: HashMap<_, _> =
        users.flat_map(|user| user.certificate.listed.iter().map(move |name| (&**name, user))).collect();
    let mut all = config.frontends.iter().flat_map(|frontend| &frontend.certificates);
    let default = all.find(|user| default == Some(&*user.certificate));
    Box::new(move |_, name| {
        let listed = by_name.get(name).or_else(|| by_name.get(&*hostname::parent_wildcard(name)?));
        listed.copied().or(default).map_or(Presented::Default, Presented::Named)
    })
}

impl<'a> Store<'a> {
    fn new(config: &'a Config) -> Self {
        let (mut all, mut positions) = (Vec::<Candidate<'a>>::new(), HashMap::new());
        for user in config.frontends.iter().flat_map(|frontend| &frontend.certificates) {
            let certificate = &*user.certificate;
            let position = *positions.entry(&certificate.fingerprint).or_insert_with(|| {
                all.push(Candidate { certificate, users: Vec::new(), skipped: None });
                all.len() - 1
            });
            all[position].users.push(user);
            // Copies of one certificate may come with and without their intermediates.
            if certificate.chain.len() > all[position].certificate.chain.len() {
                all[position].certificate = certificate;
            }
        }

        let (mut listing, mut named, mut only_covered) =
            (HashMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for (position, Candidate { certificate, users, .. }) in all.iter().enumerate() {
            certificate.listed.iter().for_each(|name| listing.entry(&**name).or_default().push(position));
            for user in users {
                let hosts = user.named_for().filter(|host| certificate.covers(host));
                hosts.for_each(|host| named.entry(&**host).or_default().push(position));
                user.covered_names.iter().for_each(|host| only_covered.entry(&**host).or_default().push(position));
            }
        }
        // A listener with a wildcard or no hostname names its certificate for the hosts that name no other.
        only_covered.into_iter().for_each(|(host, positions)| _ = named.entry(host).or_insert(positions));
        Self { all, listing, named }
    }

    /// The positions of the candidates that list `name` and have not been skipped.
    fn listing(&self, name: &str) -> Vec<usize> {
        let all = self.listing.get(name).into_iter().flatten().copied();
        all.filter(|position| self.all[*position].skipped.is_none()).collect()
    }

    /// Skips the certificates that Traefik would present for another certificate's host. The newest is skipped first,
    /// so of two in one namespace that list each other's hosts, the older stays and serves both.
    fn skip_displacing_certificates(&mut self) {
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
        let mut for_host = named.into_iter().flatten().map(|other| &self.all[*other]);
        for_host.any(|other| other.skipped.is_none() && (!other.has_expired() || candidate.has_expired()))
    }

    fn break_ties(&mut self) {
        for (host, named) in std::mem::take(&mut self.named) {
            let name = match hostname::parent_wildcard(host) {
                Some(wildcard) if self.listing(host).is_empty() => wildcard,
                _ => host.into(),
            };
            let tied = self.listing(&name);
            // If the host names all the tied certificates, Traefik may pick any of them, unless one has expired or
            // their key types differ, since a client might not accept every type.
            let key_type = |position: &usize| &self.all[*position].certificate.key_type;
            let is_acceptable = |position| {
                named.contains(position)
                    && !self.all[*position].has_expired()
                    && key_type(position) == key_type(&tied[0])
            };
            if !tied.iter().all(is_acceptable) {
                self.keep_best(&tied, &name);
            }
        }
    }

    /// Traefik's store holds one certificate for a list of names, so it cannot serve an RSA and an ECDSA key side by side.
    fn keep_one_for_each_list_of_names(&mut self) {
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for (position, candidate) in self.all.iter().enumerate().filter(|(_, candidate)| candidate.skipped.is_none()) {
            alike.entry(&candidate.certificate.listed[..]).or_default().push(position);
        }
        for (names, tied) in alike {
            names.first().into_iter().for_each(|name| self.keep_best(&tied, name));
        }
    }

    fn keep_best(&mut self, tied: &[usize], name: &str) {
        let best = tied
            .iter()
            .min_by_key(|position| (self.all[**position].has_expired(), self.all[**position].is_foreign(name)));
        for loser in tied.iter().filter(|position| Some(*position) != best) {
            let fault = if self.all[*loser].has_expired() { "has expired, and " } else { "" };
            self.all[*loser].skipped = Some(format!("{fault}shares the name {name} with another certificate"));
        }
    }
}
