//! Keeps the documents that policies need current. Every replica does, so that a standby serves the same keys.

use std::collections::BTreeMap;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use http::header::HOST;
use reqwest::{Certificate, Client, StatusCode, redirect};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use troupe_actors::{Backoff, Error, Handle, Key, Needs, Runnable, View};

use super::documents::{DocumentRequest, DocumentRequests, FetchedDocument};
use crate::gateway::ir::{ServerAddress, Verification};
use crate::gateway::resolve::backend;
use crate::util::NAME;
use crate::util::download::{self, failure};

/// Issuers publish a key for much longer than this before they sign with it.
const REFRESH: Duration = Duration::from_secs(60);
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_CONCURRENT: usize = 16;

/// A request, with each `host:port` that it may be sent to.
type Job = (DocumentRequest, Vec<String>);

pub struct DocumentFetcher;

impl Runnable for DocumentFetcher {
    fn needs(&self, needs: &mut Needs<'_>) {
        backend::needs_services(needs.read::<DocumentRequests>().publish::<FetchedDocument>());
        backend::needs_endpoints(needs);
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        actix::spawn(async move {
            let (subscription, _guard) = (runtime.subscribe(), runtime.crash_guard("document fetcher"));
            let (mut changes, permits) = (pin!(subscription.changes()), Rc::new(Semaphore::new(MAX_CONCURRENT)));
            // A task ends when its set is dropped.
            let mut running = BTreeMap::<Key, (Job, JoinSet<()>)>::new();
            while changes.next().await.is_some() {
                let Some(jobs) = subscription.read(jobs) else { continue };
                let dropped = running.extract_if(.., |id, _| !jobs.contains_key(id));
                dropped.for_each(|(id, _)| runtime.publish::<FetchedDocument>(&id, None, None));
                for (id, job) in jobs {
                    if running.get(&id).is_none_or(|(old, _)| *old != job) {
                        let mut task = JoinSet::new();
                        task.spawn_local(refresh(id.clone(), job.clone(), runtime.clone(), permits.clone()));
                        running.insert(id, (job, task));
                    }
                }
            }
        });
        Ok(())
    }
}

fn jobs(view: &View<'_>) -> BTreeMap<Key, Job> {
    let requests = view.all::<DocumentRequests>().into_iter().flat_map(|(_, requests)| &requests.0);
    let addresses = |request: &DocumentRequest| match &request.server.address {
        ServerAddress::Service(target) => {
            backend::find(view, target).map(|it| it.serving_endpoints(view)).unwrap_or_default()
        }
        ServerAddress::External(address) => vec![address.clone()],
        ServerAddress::Proxy(_) => Vec::new(),
    };
    requests.map(|request| (request.id(), (request.clone(), addresses(request)))).collect()
}

async fn refresh(id: Key, job: Job, runtime: Handle, permits: Rc<Semaphore>) {
    let mut backoff = Backoff::default();
    loop {
        let permit = permits.acquire().await;
        let outcome = timeout(TIME_LIMIT, fetch(&job)).await.unwrap_or_else(|_| Err("does not answer in time".into()));
        drop(permit);
        let wait = if outcome.is_ok() { REFRESH } else { backoff.next(Duration::from_secs(1), REFRESH) };
        outcome.iter().for_each(|_| backoff.reset());
        runtime.publish(&id, Some(FetchedDocument(outcome)), None);
        sleep(wait).await;
    }
}

/// No redirect is followed, since its host has not been checked.
async fn fetch((DocumentRequest { kind, url, server }, addresses): &Job) -> Result<String, String> {
    let (mut url, upstream) = (url.clone(), &server.upstream);
    let host = url.authority().to_owned();
    let mut client = Client::builder().user_agent(NAME).redirect(redirect::Policy::none());
    client = match upstream.verification.as_deref() {
        Some(Verification { ca: Some(ca), .. }) => {
            client.tls_certs_only(Certificate::from_pem_bundle(ca.as_bytes()).map_err(failure)?)
        }
        Some(_) => client,
        // Loading the system's roots is slow, and fails in an image that has none.
        None => client.tls_certs_only([]).tls_danger_accept_invalid_certs(true),
    };
    if server.service().is_some() {
        let mut sockets = Vec::new();
        for address in addresses {
            sockets.extend(tokio::net::lookup_host(address).await.into_iter().flatten());
        }
        if sockets.is_empty() {
            return Err("is on a Service that has no ready endpoint".into());
        }
        // Without a port of its own, the URL takes the endpoints'. A BackendTLSPolicy says which name to ask for.
        let name = upstream.verification.as_deref().map(|it| &*it.hostname).filter(|name| !name.is_empty());
        _ = name.map(|name| (url.set_scheme("https"), url.set_host(Some(name))));
        _ = url.set_port(None);
        client = client.no_proxy().resolve_to_addrs(url.host_str().unwrap_or_default(), &sockets);
    }
    let response = client.build().map_err(failure)?.get(url).header(HOST, host).send().await.map_err(failure)?;
    match response.status() {
        StatusCode::OK => kind.normalize(&String::from_utf8_lossy(&download::body(response).await?)),
        status => Err(format!("answers {status}")),
    }
}
