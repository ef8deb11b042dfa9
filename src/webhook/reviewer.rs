//! Runs the reviews that read the cache. The cache is on the actors' thread, so the server sends each request there and
//! waits for the response.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use troupe_actors::{Error, Handle, Needs, Runnable};

use crate::module::admission::{CacheReview, Request, Response};

/// How long a review may wait for the objects that it reads. It is just under the pod webhook's `timeoutSeconds` of 2.
const TIMEOUT: Duration = Duration::from_millis(1800);

type Job = (Request, oneshot::Sender<Response>);

/// Sends requests from the server's thread to a [`CacheReviewer`].
pub struct RequestSender(mpsc::Sender<Job>);

pub struct CacheReviewer {
    cached: CacheReview,
    jobs: mpsc::Receiver<Job>,
}

impl CacheReviewer {
    pub fn new(cached: CacheReview) -> (RequestSender, Self) {
        let (sender, jobs) = mpsc::channel(16);
        (RequestSender(sender), Self { cached, jobs })
    }
}

impl RequestSender {
    /// The review's response, or `None` if the review panicked or timed out.
    pub async fn review(&self, request: Request) -> Option<Response> {
        let (reply, response) = oneshot::channel();
        let exchange = async {
            self.0.send((request, reply)).await.ok()?;
            response.await.ok()
        };
        timeout(TIMEOUT, exchange).await.ok().flatten()
    }
}

impl Runnable for CacheReviewer {
    fn needs(&self, needs: &mut Needs<'_>) {
        (self.cached.needs)(needs);
    }

    fn start(mut self, runtime: Handle) -> Result<(), Error> {
        let mut crash_guard = runtime.crash_guard("reviewer");
        actix::spawn(async move {
            while let Some((request, mut reply)) = self.jobs.recv().await {
                let (subscription, review) = (runtime.subscribe(), self.cached.review);
                actix::spawn(async move {
                    let mut changes = pin!(subscription.changes());
                    // The view only reads, so a panic leaves nothing half changed.
                    let attempt =
                        || subscription.read(|view| catch_unwind(AssertUnwindSafe(|| review(&request, view))));
                    let outcome = loop {
                        if let Some(outcome) = attempt() {
                            break outcome;
                        }
                        tokio::select! {
                            _ = changes.next() => {}
                            () = reply.closed() => return,
                        }
                    };
                    _ = outcome.map(|response| reply.send(response));
                });
            }
            // The server has shut down, so the end of this task is no crash.
            crash_guard.retire();
        });
        Ok(())
    }
}
