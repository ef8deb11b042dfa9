//! What one client of the xDS port can take from troupe, and from other proxies.

use std::io::Read;
use std::net::TcpStream;

use anyhow::Result;
use testbed::{XdsClient, eventually, until};

use super::{move_app, serving, serving_in};
use crate::{exclusive_cluster, launch};

#[test]
fn a_message_that_is_too_large_ends_its_own_stream_alone() -> Result<()> {
    let env = serving()?;
    let mut client = XdsClient::connect(&env.proxy.envoy()?.bootstrap)?;
    until("the endpoints", 1, || Ok(client.endpoints_received()))?;
    client.subscribe_to_endpoints("a".repeat(5 << 20))?;
    let ending = eventually("the stream to end", || client.ending())?;
    assert!(ending.contains("message length too large"), "{ending}");
    let _moved = move_app(&env, "moved")?;
    env.expect_responses(&[("/", "moved")])
}

#[test]
fn a_proxy_that_asks_for_another_data_planes_resources_gets_none() -> Result<()> {
    let (own, other) = (serving()?, serving()?);
    let client = XdsClient::connect(&own.proxy.envoy()?.bootstrap)?;
    until("its own endpoints", 1, || Ok(client.endpoints_received()))?;
    // Requests are answered in order, so the answer to the second shows that the first got none.
    for namespace in [&other.namespace, &own.namespace] {
        client.subscribe_to_endpoints(format!("{namespace}/app/80"))?;
    }
    until("its own again", 2, || Ok(client.endpoints_received()))?;
    let _moved = [move_app(&other, "moved")?, move_app(&own, "moved")?];
    [&other, &own].into_iter().try_for_each(|env| env.expect_responses(&[("/", "moved")]))?;
    until("its own change alone", 3, || Ok(client.endpoints_received()))
}

#[test]
fn a_data_plane_has_at_most_500_connections_and_silent_clients_are_closed() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let _troupe = launch(&cluster).lead()?;
    let env = serving_in(&cluster)?;
    let connect = || XdsClient::connect(&env.proxy.envoy()?.bootstrap);
    let admitted = (1..500).map(|_| connect()).collect::<Result<Vec<_>>>()?;
    let refusal = connect().map(drop).unwrap_err();
    assert!(refusal.to_string().contains("may have 500 connections"), "{refusal}");
    drop(admitted);

    let silent = (0..256).map(|_| TcpStream::connect(cluster.xds.to_string())).collect::<Result<Vec<_>, _>>()?;
    let _moved = move_app(&env, "moved")?;
    env.expect_responses(&[("/", "moved")])?;
    for mut stream in silent {
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120)))?;
        assert_eq!(stream.read(&mut [0])?, 0);
    }
    eventually("room for another", connect).map(drop)
}
