//! Wakes an actor when its work queue has work.
//!
//! An actix mailbox does not bound memory, so work is never put in one. Work is merged by key in a queue, and the actor
//! gets one [`Wake`] however many keys arrived.

use std::cell::Cell;
use std::rc::Rc;

use futures::Stream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

pub(crate) struct Ring;

#[derive(Clone, Default)]
pub(crate) struct Doorbell(Rc<Bell>);

#[derive(Default)]
struct Bell {
    rung: Cell<bool>,
    notify: Notify,
    alarm: Cell<Option<Instant>>,
    give_way: Cell<bool>,
}

impl Doorbell {
    pub fn ring(&self) {
        if !self.0.rung.replace(true) {
            self.0.notify.notify_one();
        }
    }

    /// Wakes the actor again after it has yielded to the other tasks. The actor calls this itself when it has work
    /// left.
    pub fn ring_after_others(&self) {
        self.0.give_way.set(true);
    }

    /// Makes the next `wait` return at `at`, if nothing notifies it sooner.
    pub fn set_alarm(&self, at: Option<Instant>) {
        self.0.alarm.set(at);
    }

    pub async fn wait(&self) {
        let bell = &self.0;
        if bell.give_way.take() {
            return tokio::task::yield_now().await;
        }
        match bell.alarm.take() {
            None => bell.notify.notified().await,
            Some(alarm) => tokio::select! {
                biased;
                () = bell.notify.notified() => {}
                () = sleep_until(alarm) => {}
            },
        }
        bell.rung.set(false);
    }

    pub fn rings(&self) -> impl Stream<Item = Ring> + use<> {
        futures::stream::unfold(self.clone(), async |bell| {
            bell.wait().await;
            Some((Ring, bell))
        })
    }
}
