//! Wakes an actor when its work queue has work.
//!
//! An actix mailbox does not bound memory, so work is never put in one. Work is merged by key in a queue, and the actor
//! gets one [`Wake`] however many keys arrived.

use std::cell::Cell;
use std::rc::Rc;

use futures::Stream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

pub(crate) struct Wake;

#[derive(Clone, Default)]
pub(crate) struct Notifier(Rc<Inner>);

#[derive(Default)]
struct Inner {
    is_pending: Cell<bool>,
    notify: Notify,
    timer: Cell<Option<Instant>>,
    should_yield: Cell<bool>,
}

impl Notifier {
    pub fn notify(&self) {
        if !self.0.is_pending.replace(true) {
            self.0.notify.notify_one();
        }
    }

    /// Wakes the actor again after it has yielded to the other tasks. The actor calls this itself when it has work
    /// left.
    pub fn notify_after_yield(&self) {
        self.0.should_yield.set(true);
    }

    /// Makes the next `wait` return at `at`, if nothing notifies it sooner.
    pub fn set_timer(&self, at: Option<Instant>) {
        self.0.timer.set(at);
    }

    pub async fn wait(&self) {
        let inner = &self.0;
        if inner.should_yield.take() {
            return tokio::task::yield_now().await;
        }
        match inner.timer.take() {
            None => inner.notify.notified().await,
            Some(timer) => tokio::select! {
                biased;
                () = inner.notify.notified() => {}
                () = sleep_until(timer) => {}
            },
        }
        inner.is_pending.set(false);
    }

    pub fn wakes(&self) -> impl Stream<Item = Wake> + use<> {
        futures::stream::unfold(self.clone(), async |notifier| {
            notifier.wait().await;
            Some((Wake, notifier))
        })
    }
}
