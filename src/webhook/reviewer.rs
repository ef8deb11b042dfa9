//! Runs the reviews that read the cluster. The store is on the actors' thread, so they go there and back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use troupe_actors::{Error, Handle, Needs, Runnable};

use crate::module::admission::{CacheReview, Request, Response};

/// For the store to know all that a review reads. It leaves the API server time for an answer.
const TIMEOUT: Duration = Duration::from_millis(1800);

type Job = (Request, oneshot::Sender<Response>);

/// The server's end.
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
    /// `None` if the review has failed, or has taken too long.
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
            // The server has drained.
            crash_guard.retire();
        });
        Ok(())
    }
}
