//! How an actor hears that its keyed queue has work.
//!
//! An actix mailbox is no bound on memory, so work is never put in one. It is merged by key into a queue, and the
//! actor gets one [`Ring`] however many keys arrived.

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

    /// Rings once the other actors and the sockets have had a turn. For the owner, when it has more to do.
    pub fn ring_after_others(&self) {
        self.0.give_way.set(true);
    }

    /// Sets the owner's one timer, for its next wait.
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
