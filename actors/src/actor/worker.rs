//! A thread for blocking work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::types::Error;

/// How many jobs can be queued for the thread. Further callers wait asynchronously.
const CAPACITY: usize = 2;

type Job = (Box<dyn FnOnce() + Send>, OwnedSemaphorePermit);

/// A thread for work that would stall the actors, such as encoding a large configuration. It ends with its last clone.
#[derive(Clone)]
pub struct Worker {
    jobs: crossbeam_channel::Sender<Job>,
    capacity: Arc<Semaphore>,
}

/// A [`Worker`]'s job panicked. The worker keeps running.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a job on a worker thread panicked")]
#[non_exhaustive]
pub struct JobPanicked;

impl Worker {
    /// Starts a thread called `name`.
    pub fn spawn(name: &str) -> Result<Self, Error> {
        let (jobs, queue) = crossbeam_channel::bounded::<Job>(CAPACITY);
        let work = move || {
            for (job, capacity) in queue {
                drop(capacity);
                let _ = catch_unwind(AssertUnwindSafe(job));
            }
        };
        let thread = std::thread::Builder::new().name(name.into()).spawn(work);
        thread.map_err(|error| Error::System(format!("start the {name} thread"), error))?;
        Ok(Self { jobs, capacity: Arc::new(Semaphore::new(CAPACITY)) })
    }

    /// Runs `job` on the thread, after the jobs that were submitted before it.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> Result<T, JobPanicked> {
        let capacity = self.capacity.clone().acquire_owned().await.map_err(|_| JobPanicked)?;
        let (reply, result) = oneshot::channel();
        self.jobs.try_send((Box::new(move || _ = reply.send(job())), capacity)).map_err(|_| JobPanicked)?;
        result.await.map_err(|_| JobPanicked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn jobs_beyond_the_capacity_wait_and_a_panic_fails_only_its_job() {
        let worker = Worker::spawn("sums").unwrap();
        let jobs = (0..20).map(|number| {
            worker.run(move || {
                assert!(number != 3 && std::thread::current().name() == Some("sums"));
                number
            })
        });
        let expected: Vec<_> = (0..20).map(|number| if number == 3 { Err(JobPanicked) } else { Ok(number) }).collect();
        assert_eq!(futures::future::join_all(jobs).await, expected);
    }
}
