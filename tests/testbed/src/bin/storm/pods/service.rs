//! A stand-in for a Service, which sends each new connection to one of its endpoints and leaves open ones alone.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use testbed::{Port, runtime};
use tokio::net::{TcpListener, TcpStream};

pub struct Service {
    port: u16,
    endpoints: Arc<Mutex<Vec<u16>>>,
}

impl Service {
    pub fn start() -> Result<Self> {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0"))?;
        let service = Self { port: listener.local_addr()?.port(), endpoints: Arc::default() };
        let endpoints = service.endpoints.clone();
        runtime().spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let Some(port) = fastrand::choice(endpoints.lock().iter().copied()) else { continue };
                tokio::spawn(async move {
                    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
                    client.set_nodelay(true).and(server.set_nodelay(true))?;
                    tokio::io::copy_bidirectional(&mut client, &mut server).await
                });
            }
        });
        Ok(service)
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub fn add(&self, endpoint: &Port) {
        self.endpoints.lock().push(endpoint.number);
    }

    pub fn remove(&self, endpoint: &Port) {
        self.endpoints.lock().retain(|port| *port != endpoint.number);
    }
}
