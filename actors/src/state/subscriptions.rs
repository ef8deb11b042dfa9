//! Which readers depend on which topics.

use std::collections::BTreeSet;

use super::queue::Slot;
use crate::store::Topic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reader {
    /// One key of one reconciler.
    Key(u16, Slot),
    /// A runnable's subscription.
    Subscriber(u32),
    /// One key of a keyed subscription.
    Keyed(u32),
}

/// The topics that one reader read in its last run, sorted.
#[derive(Default)]
pub(crate) struct Reads(Box<[Topic]>);

/// All pairs of a topic and a reader. One ordered set is smaller than a set per topic, since most topics have one
/// reader.
#[derive(Default)]
pub(crate) struct Subscriptions(BTreeSet<(Topic, Reader)>);

impl Subscriptions {
    /// Replaces `reader`'s subscriptions with `topics`. A run that reads what the last one did changes nothing.
    pub fn replace(&mut self, reader: Reader, reads: &mut Reads, mut topics: Vec<Topic>) {
        topics.sort_unstable();
        topics.dedup();
        if *reads.0 == *topics {
            return;
        }
        for dropped in reads.0.iter().filter(|topic| topics.binary_search(topic).is_err()) {
            self.0.remove(&(*dropped, reader));
        }
        let added = topics.iter().filter(|topic| reads.0.binary_search(topic).is_err());
        self.0.extend(added.map(|topic| (*topic, reader)));
        reads.0 = topics.into();
    }

    pub fn readers(&self, topic: Topic) -> impl Iterator<Item = Reader> {
        let from = (topic, Reader::Key(0, Slot::FIRST));
        self.0.range(from..).take_while(move |(found, _)| *found == topic).map(|(_, reader)| *reader)
    }
}
