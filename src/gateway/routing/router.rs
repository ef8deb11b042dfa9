//! One data plane's tables.

use std::collections::HashMap;

use super::candidate::{Candidate, Verdict};
use super::request::{Arrival, Request, Scheme};
use crate::gateway::engine::{Certificates, Engine};
use crate::gateway::ir::{Binding, Config, Presented, Socket, Stream, Transport, Wildcard, hostname};

pub struct Router<'a> {
    pub config: &'a Config,
    pub engine: &'static dyn Engine,
    /// Whether the proxy's Service is known to keep most addresses out.
    pub is_internal: bool,
    /// By the proxy's port and the hostname, which is empty for none.
    streams: HashMap<(Socket, String), Stream<'a>>,
    certificates: Certificates<'a>,
}

/// What a proxy tries for the requests of one [`Arrival`].
pub struct Table<'a> {
    /// The first that a request meets gets it.
    pub candidates: Vec<Candidate<'a>>,
    /// What the other requests get, in words.
    pub unmatched: &'static str,
}

impl<'a> Router<'a> {
    pub fn new(config: &'a Config, engine: &'static dyn Engine) -> Self {
        let streams = config.streams().into_iter().map(|stream| {
            let socket = (stream.port, stream.binding.transport == Transport::Udp);
            ((socket, stream.binding.virtual_host().into()), stream)
        });
        Self {
            config,
            engine,
            is_internal: false,
            streams: streams.collect(),
            certificates: engine.certificates(config),
        }
    }

    pub fn table(&self, arrival @ Arrival { scheme, port, host }: &Arrival) -> Table<'a> {
        let empty = |unmatched| Table { candidates: Vec::new(), unmatched };
        if matches!(self.certificate(arrival), Some(Presented::Nothing)) {
            return empty(Table::NO_HANDSHAKE);
        }
        let transport = match (self.stream(arrival), scheme) {
            (Some(Stream { binding, route, .. }), _) => {
                let candidate = route.map(|(effective, position)| Candidate::of_stream(effective, position, binding));
                return Table { candidates: Vec::from_iter(candidate), unmatched: "a closed connection" };
            }
            (None, Scheme::Http) => Transport::Http,
            (None, Scheme::Tls) => Transport::Https,
            (None, Scheme::Tcp | Scheme::Udp) => return empty("no connection"),
        };
        let served = self.engine.order(self.config.served_at(*port, transport, host)).into_iter();
        let candidates = served.flat_map(|served| Candidate::of_match(served, self.engine.capabilities()));
        let candidates = Vec::from_iter(candidates);
        let mut listeners = self.config.frontends.iter().flat_map(|frontend| &frontend.claims).map(|(_, it)| it);
        let has_only_streams = (transport, candidates.is_empty()) == (Transport::Https, true)
            && self.streams.values().any(|stream| stream.binding.port == *port)
            && !listeners.any(|listener| (listener.port, listener.transport) == (*port, transport));
        Table { candidates, unmatched: if has_only_streams { Table::NO_HANDSHAKE } else { "404" } }
    }

    /// What the proxy presents, unless the connection has no TLS or is passed through.
    pub fn certificate(&self, arrival: &Arrival) -> Option<Presented<'a>> {
        let is_terminated = self.stream(arrival).is_none_or(|stream| stream.binding.transport == Transport::Tls);
        let port = self.config.port_map().real(arrival.port);
        (arrival.scheme == Scheme::Tls && is_terminated).then(|| (self.certificates)(port, &arrival.host))
    }

    /// The most specific stream for a connection, unless an HTTPS listener is more specific still.
    fn stream(&self, Arrival { scheme, port, host }: &Arrival) -> Option<&Stream<'a>> {
        let socket = (self.config.port_map().real(*port), *scheme == Scheme::Udp);
        let names = hostname::covering(host).take_while(|_| !self.streams.is_empty());
        let mut streams = names.filter_map(|name| self.streams.get(&(socket, name.into())));
        let stream = streams.find(|it| [*scheme, Scheme::Tcp].contains(&Scheme::of(it.binding.transport)))?;
        let specificity = |binding: &Binding| hostname::specificity(binding.hostname.as_deref());
        let mut listeners = self.config.frontends.iter().flat_map(|frontend| &frontend.claims).map(|(_, it)| it);
        let is_outranked = listeners.any(|listener| {
            listener.transport == Transport::Https
                && specificity(listener) > specificity(stream.binding)
                && self.config.arrives_at(listener, Wildcard::AnyDepth, *port, host)
        });
        (*scheme != Scheme::Tls || !is_outranked).then_some(stream)
    }
}

impl Table<'_> {
    pub const NO_HANDSHAKE: &'static str = "no TLS handshake";

    /// The position of the first candidate that is certain to match.
    pub fn winner(&self, request: &Request) -> Option<usize> {
        self.candidates.iter().position(|it| it.takes_path(&request.path) && matches!(it.test(request), Verdict::Match))
    }
}
