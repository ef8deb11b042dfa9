//! Converts between the IR and its stored form, in both directions. A new IR field does not compile until it is stored.

use std::collections::BTreeMap;

use serde_json::Value;
use troupe_actors::Key;

use super::v1;
use crate::gateway::{engine, ir};

pub trait Convert<T> {
    fn convert(&self) -> T;
}

/// Converts structs field by field. Each line gives a name in the IR, and then the name in the stored form.
macro_rules! structs {
    ($($ir:ident = $v1:ident { $($field:ident = $stored:ident),+ })+) => {$(
        impl Convert<v1::$v1> for ir::$ir {
            fn convert(&self) -> v1::$v1 {
                let ir::$ir { $($field),+ } = self;
                v1::$v1 { $($stored: $field.convert()),+ }
            }
        }

        impl Convert<ir::$ir> for v1::$v1 {
            fn convert(&self) -> ir::$ir {
                let v1::$v1 { $($stored),+ } = self;
                ir::$ir { $($field: $stored.convert()),+ }
            }
        }
    )+};
}

/// Converts enums variant by variant. A variant's fields have the same names on both sides.
macro_rules! enums {
    ($($ir:ident = $v1:ident { $($variant:ident = $stored:ident $(($value:ident))? $({ $($field:ident),+ })?),+ })+) => {$(
        impl Convert<v1::$v1> for ir::$ir {
            fn convert(&self) -> v1::$v1 {
                match self {$(
                    Self::$variant $(($value))? $({ $($field),+ })? =>
                        v1::$v1::$stored $(($value.convert()))? $({ $($field: $field.convert()),+ })?
                ),+}
            }
        }

        impl Convert<ir::$ir> for v1::$v1 {
            fn convert(&self) -> ir::$ir {
                match self {$(
                    Self::$stored $(($value))? $({ $($field),+ })? =>
                        ir::$ir::$variant $(($value.convert()))? $({ $($field: $field.convert()),+ })?
                ),+}
            }
        }
    )+};
}

/// For the types that both sides share.
macro_rules! unchanged {
    ($($type:ty),+) => {$(
        impl Convert<$type> for $type {
            fn convert(&self) -> $type {
                self.clone()
            }
        }
    )+};
}

structs! {
    Rule = Rule { matches = matches, action = action, filters = filters, hosts = scope, priority = priority, name = name }
    RuleHosts = Scope { name = name, bindings = bindings }
    Binding = Binding { hostname = hostname, port = port, transport = transport }
    Match = Match { path = path, method = method, headers = headers, query = query, conditions = tests, tests = patterns }
    Conditions = Tests { methods = methods, addresses = addresses, vars = vars, function = function, invalid = mistaken }
    Backend = Backend { weight = weight, target = target, filters = filters, settings = tuning }
    ServicePort = ServicePort { service = service, port = port, udp = udp, selector = pick }
    UpstreamSettings = Tuning { fields = fields, name = name }
    Redirect = Redirect { status = status, https = https, host = host, port = port, path = path }
    Headers = Headers { set = set, add = add, remove = remove }
    Mirror = Mirror { target = target, share = share }
    Retry = Retry {
        codes = codes, attempts = attempts, backoff_ms = backoff_ms, attempt_timeout_ms = attempt_timeout_ms,
        only_unsent = only_unsent, budget_percent = budget_percent
    }
    Cors = Cors {
        origins = origins, methods = methods, headers = headers, exposed = exposed, credentials = credentials,
        max_age = max_age
    }
    Plugins = Plugins { settings = settings, holds_secrets = holds_secrets }
    Timeouts = Timeouts { connect = connect, send = send, read = read }
}

enums! {
    Transport = Transport { Http = Http, Https = Https, Tcp = Tcp, Udp = Udp, Tls = Tls, Passthrough = Passthrough }
    Path = Path {
        Exact = Exact(path), Prefix = Prefix(path), Regex = Regex(pattern), Starts = Starts(path),
        Method = Method(name), Uris = Uris(uris), Fallback = Fallback
    }
    StringMatch = Text { Exact = Exact(text), Regex = Regex(pattern) }
    InvalidCondition = Mistaken { Addresses = Addresses, Other = Other }
    Action = Action { Forward = Forward(backends), DirectResponse = Refuse, Redirect = Redirect(redirect) }
    EndpointSelector = Pick { ClusterIp = ClusterIp, Pods = Pods(labels) }
    SessionAffinity = SessionAffinity {
        Cookie = Cookie { name, lifetime_seconds }, IssuedHeader = IssuedHeader(name), Header = Header(name),
        ClientAddress = ClientAddress
    }
    NewPath = NewPath { Whole = Whole(path), Prefix = Prefix(path) }
}

unchanged!(bool, u8, u16, u32, u64, i64, f64, String, Box<str>, Key, Value, ir::Labels, ir::Test);
unchanged!(serde_json::Map<String, Value>, BTreeMap<String, Value>);

/// The stored form has access policies as the plugins that enforce them. An earlier release ignores a field that it does
/// not know, and after a rollback would serve the rules without their access control.
impl Convert<v1::Filters> for ir::Filters {
    fn convert(&self) -> v1::Filters {
        let Self {
            access: _,
            plugins,
            request_headers,
            response_headers,
            host,
            path,
            mirrors,
            cors,
            timeout_ms,
            retry,
            session_affinity,
            websocket,
            processing,
            timeouts,
        } = self;
        v1::Filters {
            plugins: v1::Plugins { settings: engine::as_plugins(self), holds_secrets: plugins.holds_secrets },
            request_headers: request_headers.convert(),
            response_headers: response_headers.convert(),
            host: host.convert(),
            path: path.convert(),
            mirrors: mirrors.convert(),
            cors: cors.convert(),
            timeout_ms: *timeout_ms,
            retry: retry.convert(),
            session_affinity: session_affinity.convert(),
            websocket: *websocket,
            processing: processing.clone(),
            timeouts: timeouts.convert(),
        }
    }
}

impl Convert<ir::Filters> for v1::Filters {
    fn convert(&self) -> ir::Filters {
        ir::Filters {
            access: Vec::new(),
            plugins: self.plugins.convert(),
            request_headers: self.request_headers.convert(),
            response_headers: self.response_headers.convert(),
            host: self.host.convert(),
            path: self.path.convert(),
            mirrors: self.mirrors.convert(),
            cors: self.cors.convert(),
            timeout_ms: self.timeout_ms,
            retry: self.retry.convert(),
            session_affinity: self.session_affinity.convert(),
            websocket: self.websocket,
            processing: self.processing.clone(),
            timeouts: self.timeouts.convert(),
        }
    }
}

pub fn all<A: Convert<B>, B, C: FromIterator<B>>(values: &[A]) -> C {
    values.iter().map(Convert::convert).collect()
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(&self) -> Vec<B> {
        all(self)
    }
}

impl<A: Convert<B>, B> Convert<Box<[B]>> for Box<[A]> {
    fn convert(&self) -> Box<[B]> {
        all(self)
    }
}

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(&self) -> Option<B> {
        self.as_ref().map(Convert::convert)
    }
}

impl<A: Convert<B>, B> Convert<Box<B>> for Box<A> {
    fn convert(&self) -> Box<B> {
        Box::new((**self).convert())
    }
}

impl<A: Convert<B>, B> Convert<(Box<str>, B)> for (Box<str>, A) {
    fn convert(&self) -> (Box<str>, B) {
        (self.0.clone(), self.1.convert())
    }
}
