//! Runs the reviews that read the cluster. The store is on the actors' thread, so they go there and back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use troupe_actors::{Error, Handle, Needs, Runnable, View};

use super::{Request, Verdict};

/// For the store to know all that a review reads. It leaves the API server time for an answer.
const PATIENCE: Duration = Duration::from_millis(1800);

/// A pure function of the request and the cluster.
#[derive(Clone, Copy)]
pub struct Informed {
    pub needs: fn(&mut Needs<'_>),
    pub review: fn(&Request, &View<'_>) -> Verdict,
}

type Job = (Request, oneshot::Sender<Verdict>);

/// The server's end.
pub struct Hatch(mpsc::Sender<Job>);

pub struct Reviewer {
    informed: Informed,
    jobs: mpsc::Receiver<Job>,
}

impl Informed {
    pub fn connect(self) -> (Hatch, Reviewer) {
        let (hatch, jobs) = mpsc::channel(16);
        (Hatch(hatch), Reviewer { informed: self, jobs })
    }
}

impl Hatch {
    /// `None` if the review has failed, or has taken too long.
    pub async fn ask(&self, request: Request) -> Option<Verdict> {
        let (reply, verdict) = oneshot::channel();
        let exchange = async {
            self.0.send((request, reply)).await.ok()?;
            verdict.await.ok()
        };
        timeout(PATIENCE, exchange).await.ok().flatten()
    }
}

impl Runnable for Reviewer {
    fn needs(&self, needs: &mut Needs<'_>) {
        (self.informed.needs)(needs);
    }

    fn start(mut self, runtime: Handle) -> Result<(), Error> {
        let mut crash_guard = runtime.crash_guard("reviewer");
        actix::spawn(async move {
            while let Some((request, mut reply)) = self.jobs.recv().await {
                let (subscription, review) = (runtime.subscribe(), self.informed.review);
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
                    _ = outcome.map(|verdict| reply.send(verdict));
                });
            }
            // The server has drained.
            crash_guard.retire();
        });
        Ok(())
    }
}
