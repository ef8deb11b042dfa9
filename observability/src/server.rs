//! Serves the probes and the metrics.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Instant;

use axum::Router;
use axum::routing::get;
use http::{StatusCode, header};
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;
use tokio::runtime::Handle;

use crate::{Error, Health, metrics};

pub(crate) fn probes(health: &Health) -> Router {
    let (live, ready) = (health.clone(), health.clone());
    let live = get(async move || probe_response(&live.stalled(Instant::now())));
    let ready = get(async move || probe_response(&ready.unready()));
    // controller-runtime also serves each check at `/healthz/NAME`, which a replaced operator's probes may use.
    let routes = Router::new().route("/healthz/healthz", live.clone()).route("/readyz/readyz", ready.clone());
    routes.route("/healthz", live).route("/readyz", ready)
}

pub(crate) fn metrics() -> Router {
    Router::new().route("/metrics", get(async || ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::encode())))
}

fn probe_response(problems: &[String]) -> (StatusCode, String) {
    match problems {
        [] => (StatusCode::OK, "ok\n".into()),
        _ => (StatusCode::SERVICE_UNAVAILABLE, problems.join("\n") + "\n"),
    }
}

/// Serves `routes`. The port is bound before this returns, so that a port in use is an error at start-up.
pub(crate) fn serve(what: &'static str, address: SocketAddr, routes: Router, runtime: &Handle) -> Result<(), Error> {
    let _register_socket_here = runtime.enter();
    let listener = listen(address).map_err(|source| Error::Listen { what, address, source })?;
    runtime.spawn(axum::serve(listener, routes).into_future());
    Ok(())
}

/// Binds a listener on the current Tokio runtime. `[::]` means all IPv4 and IPv6 addresses, or only IPv4 on a host
/// without IPv6.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let is_any = address.ip() == Ipv6Addr::UNSPECIFIED;
    let bind = |address: SocketAddr| {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        if address.is_ipv6() && is_any {
            socket.set_only_v6(false)?;
        }
        socket.set_reuse_address(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(1024)?;
        TcpListener::from_std(socket.into())
    };
    match bind(address) {
        Err(error) if is_any && error.kind() != io::ErrorKind::AddrInUse => {
            bind((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, TcpStream};

    use super::*;

    #[test]
    fn any_address_is_of_each_family_that_the_machine_has() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let listener = runtime.block_on(async { listen((Ipv6Addr::UNSPECIFIED, 0).into()) }).unwrap();
        for loopback in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
            let exists = std::net::UdpSocket::bind((loopback, 0)).is_ok();
            assert_eq!(TcpStream::connect((loopback, listener.local_addr().unwrap().port())).is_ok(), exists);
        }
    }
}
