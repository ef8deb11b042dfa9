//! Runs one proxy's ADS stream: it feeds the [`Session`], and reports how the proxy is doing.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use envoy_types::pb::envoy::service::discovery::v3::{DeltaDiscoveryRequest, DeltaDiscoveryResponse};
use futures::channel::mpsc::Sender;
use tokio::time::{Instant, sleep_until, timeout};
use tonic::{Status, Streaming};
use tracing::{Span, field, info_span};
use troupe_observability::Causes;

use super::hub::{Feed, Hub, Published};
use super::report::ProxyReport;
use super::session::{Session, has_changes};
use crate::gateway::engine::metrics::{CHANGE_SECONDS, IN_SYNC, PUSH_SECONDS, PUSHES};

/// A proxy that takes longer than this over one change does not count as serving.
const SLOW_AFTER: Duration = Duration::from_secs(30);
/// How long a replica that is behind a proxy may take to catch up, before the proxy is sent to try another.
const CATCH_UP: Duration = Duration::from_secs(3);
const CATCH_UP_POLL: Duration = Duration::from_millis(100);
const RETRY_LISTENERS: Duration = Duration::from_secs(5);

pub type Responses = Sender<Result<DeltaDiscoveryResponse, Status>>;

/// A proxy that has proved which data plane it belongs to.
pub struct Proxy {
    pub hub: Arc<Hub>,
    pub feed: Arc<Feed>,
    pub data_plane: String,
    pub token: String,
    /// What status and metrics call it. No other connection has the same.
    pub name: String,
    pub listen_address: IpAddr,
}

struct Stream<'a> {
    proxy: &'a Proxy,
    session: Session,
    published: Option<Arc<Published>>,
    started: Instant,
    /// Whether this replica is known to have seen every change that the proxy has been given.
    has_caught_up: bool,
    /// The changes of the snapshots that nothing has been sent of.
    causes: Causes,
    /// The push that has yet to be acknowledged in full.
    push: Option<(Span, Instant, Causes)>,
    /// Since when the proxy has been working on one snapshot.
    unsettled_since: Option<Instant>,
    retry_at: Option<Instant>,
    report: ProxyReport,
}

impl Proxy {
    /// Runs until the proxy disconnects, or must be disconnected for the reason in the error.
    pub async fn serve(
        &self,
        published: Arc<Published>,
        mut requests: Streaming<DeltaDiscoveryRequest>,
        responses: &mut Responses,
    ) -> Result<(), Status> {
        let (mut snapshots, mut tokens) = (self.feed.published.subscribe(), self.feed.tokens.subscribe());
        let mut is_stale = self.hub.is_stale.subscribe();
        snapshots.mark_changed();
        let mut stream = Stream::new(self, published);
        // The first request tells where the proxy has got to, so nothing is decided before it.
        let first = timeout(SLOW_AFTER, requests.message()).await;
        let Some(first) = first.map_err(|_| Status::deadline_exceeded("no request has come"))?? else { return Ok(()) };
        stream.session.receive(first).map_err(Status::resource_exhausted)?;
        tokens.mark_changed();
        loop {
            let deadline = stream.deadline();
            tokio::select! {
                biased;
                _ = tokens.changed() => if !self.feed.admits(&self.token) {
                    return Err(Status::unauthenticated("the token is no longer valid"));
                },
                _ = snapshots.changed() => stream.set_published(snapshots.borrow_and_update().clone()),
                _ = is_stale.changed() => {}
                request = requests.message() => match request? {
                    Some(request) => stream.session.receive(request).map_err(Status::resource_exhausted)?,
                    None => return Ok(()),
                },
                () = sleep_until(deadline.unwrap_or(stream.started)), if deadline.is_some() => {}
            }
            // A proxy that has nothing is better off with an old configuration, and every replica may be cut off.
            if *is_stale.borrow_and_update() && stream.session.layer().is_none_or(|layer| layer.is_ready) {
                return Err(Status::unavailable("this replica cannot watch the cluster"));
            }
            for response in stream.step()? {
                // A response of each type is in flight at most, so only a client that cheats can fill the channel.
                let sent = responses.try_send(Ok(response));
                sent.map_err(|_| Status::resource_exhausted("the proxy does not read its responses"))?;
            }
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        IN_SYNC.remove([&self.data_plane, &self.name]);
        self.feed.proxies.lock().remove(&self.name);
        self.feed.wake.notify_one();
    }
}

impl<'a> Stream<'a> {
    fn new(proxy: &'a Proxy, published: Arc<Published>) -> Self {
        Self {
            proxy,
            session: Session::new(published.snapshot.clone(), proxy.listen_address),
            published: Some(published),
            started: Instant::now(),
            has_caught_up: false,
            causes: Causes::default(),
            push: None,
            unsettled_since: Some(Instant::now()),
            retry_at: None,
            report: ProxyReport::default(),
        }
    }

    fn set_published(&mut self, published: Option<Arc<Published>>) {
        if let Some(published) = &published {
            self.causes.merge(&published.causes);
            self.session.set_snapshot(published.snapshot.clone());
        }
        self.published = published;
    }

    fn deadline(&self) -> Option<Instant> {
        let (now, slow_at) = (Instant::now(), self.unsettled_since.map(|since| since + SLOW_AFTER));
        let poll_at = (!self.has_caught_up).then(|| now + CATCH_UP_POLL);
        [poll_at, slow_at, self.retry_at].into_iter().flatten().filter(|at| *at > now).min()
    }

    fn step(&mut self) -> Result<Vec<DeltaDiscoveryResponse>, Status> {
        let Some(published) = self.published.clone() else { return Ok(Vec::new()) };
        if !self.catch_up(&published)? {
            return Ok(Vec::new());
        }
        let now = Instant::now();
        if self.retry_at.take_if(|at| *at <= now).is_some() {
            self.session.retry_listeners();
        }
        let mut responses = self.session.poll(&published.watches);
        let mut report = self.report.clone();
        while self.session.is_settled() {
            self.unsettled_since = None;
            let problem = self.session.unexplained_rejection().map(|why| format!("it has rejected its routes: {why}"));
            report =
                ProxyReport { digest: Some(self.session.digest()), problem, rejections: self.session.rejections() };
            if !self.session.advance() {
                break;
            }
            responses.extend(self.session.poll(&published.watches));
        }
        if !self.session.is_settled() && *self.unsettled_since.get_or_insert(now) + SLOW_AFTER <= now {
            report.problem = Some(format!("it has not acknowledged a change for {}s", SLOW_AFTER.as_secs()));
        }
        if !report.rejections.listeners.is_empty() {
            self.retry_at.get_or_insert(now + RETRY_LISTENERS);
        }
        self.trace(responses.iter().any(has_changes));
        self.set_report(report);
        Ok(responses)
    }

    /// Whether the proxy may be sent `published`, which must not take it back to an older state.
    fn catch_up(&mut self, published: &Published) -> Result<bool, Status> {
        if self.has_caught_up {
            return Ok(true);
        }
        let Proxy { hub, feed, .. } = self.proxy;
        let ahead = self.session.layer().filter(|layer| layer.is_ahead_of(&published.watches));
        self.has_caught_up =
            ahead.is_none_or(|layer| hub.cluster_version_since(self.started).is_some_and(|now| layer.is_beyond(now)));
        if !self.has_caught_up && self.started.elapsed() > CATCH_UP {
            return Err(Status::unavailable("this replica is behind the one that the proxy had"));
        }
        if !self.has_caught_up && !feed.is_refresh_wanted.swap(true, Relaxed) {
            feed.wake.notify_one();
        }
        Ok(self.has_caught_up)
    }

    /// Keeps a span open from the first response of a change until the last acknowledgement.
    fn trace(&mut self, is_sending: bool) {
        let Proxy { data_plane: dataplane, name: endpoint, .. } = self.proxy;
        if is_sending && self.push.is_none() && !self.session.is_idle() {
            let open = || info_span!("push", dataplane, endpoint, otel.status_description = field::Empty);
            let causes = std::mem::take(&mut self.causes);
            self.push = Some((causes.span(open), Instant::now(), causes));
        }
        if !self.session.is_idle() {
            return;
        }
        self.causes = Causes::default();
        if let Some((span, started, causes)) = self.push.take() {
            let is_rejected = self.session.rejections() != Default::default();
            if is_rejected {
                span.record("otel.status_description", "the proxy has rejected a part");
            }
            PUSHES.with([dataplane, if is_rejected { "error" } else { "ok" }]).inc();
            PUSH_SECONDS.with([dataplane]).observe(started.elapsed().as_secs_f64());
            // A proxy that connects late is sent old changes, which did not wait for it.
            if let Some(received) = causes.received().filter(|at| !is_rejected && *at >= self.started.into_std()) {
                CHANGE_SECONDS.with([dataplane]).observe(received.elapsed().as_secs_f64());
            }
        }
    }

    fn set_report(&mut self, report: ProxyReport) {
        let Proxy { feed, data_plane: dataplane, name: endpoint, .. } = self.proxy;
        if report == self.report {
            return;
        }
        match &report.problem {
            _ if report.problem == self.report.problem && self.report.digest.is_some() => {}
            None => tracing::info!(dataplane, endpoint, "the proxy is in sync"),
            Some(problem) => tracing::warn!(dataplane, endpoint, "the proxy is out of sync: {problem}"),
        }
        IN_SYNC.with([dataplane, endpoint]).set(report.problem.is_none().into());
        feed.proxies.lock().insert(endpoint.clone(), report.clone());
        feed.wake.notify_one();
        self.report = report;
    }
}
