use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::*;
use crate::types::testing::seeded;

const KEYS: u8 = 12;

fn wake(queue: &mut Queue<()>, name: impl ToString, urgency: Urgency, now: Instant) -> Slot {
    let slot = queue.get_or_insert(&Key::global(&name.to_string()), now, || ());
    queue.wake(slot, urgency, now);
    slot
}

fn run_one(queue: &mut Queue<()>, now: Instant) -> String {
    let (slot, _) = queue.start(now).unwrap();
    queue.finish(slot, now);
    queue.key(slot).to_string()
}

#[derive(Clone, Debug)]
enum Step {
    Wake(u8, Urgency),
    Timer(u8, u64),
    Start,
    Finish(u8),
    Remove(u8),
    Pass(u64),
}

fn step() -> impl Strategy<Value = Step> {
    let urgency = prop_oneof![Just(Urgency::Edit), Just(Urgency::Bulk)];
    prop_oneof![
        4 => (0..KEYS, urgency).prop_map(|(key, urgency)| Step::Wake(key, urgency)),
        1 => (0..KEYS, 0..2000u64).prop_map(|(key, delay)| Step::Timer(key, delay)),
        3 => Just(Step::Start),
        5 => (0..KEYS).prop_map(Step::Finish),
        1 => (0..KEYS).prop_map(Step::Remove),
        1 => (0..1500u64).prop_map(Step::Pass),
    ]
}

proptest! {
    #![proptest_config(seeded(512))]

    /// Against a model of three sets:
    /// - a key runs only if it was woken since its last start, and never twice at once;
    /// - no wake is lost, and the queue is empty only when nothing could run;
    /// - a timer fires once it is due, and not before.
    #[test]
    fn no_wake_is_lost_or_doubled(steps in prop::collection::vec(step(), 1..400)) {
        let mut queue = Queue::default();
        let mut now = Instant::now();
        let (mut pending, mut running, mut timers) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
        let find = |queue: &Queue<()>, key: u8| queue.find(&Key::global(&key.to_string()));

        for step in steps {
            match step {
                Step::Wake(key, urgency) => _ = pending.insert(wake(&mut queue, key, urgency, now)),
                Step::Timer(key, delay) => if let Some(slot) = find(&queue, key) {
                    queue.set_timer(slot, Some(now + Duration::from_millis(delay)));
                    timers.insert(slot, now + Duration::from_millis(delay));
                },
                Step::Start => match queue.start(now) {
                    Some((slot, _)) => prop_assert!(pending.remove(&slot) && running.insert(slot)),
                    None => prop_assert!(pending.is_subset(&running)),
                },
                Step::Finish(key) => if let Some(slot) = find(&queue, key).filter(|slot| running.remove(slot)) {
                    queue.finish(slot, now);
                },
                Step::Remove(key) => if let Some(slot) = find(&queue, key) {
                    let idle = !pending.contains(&slot) && !running.contains(&slot);
                    prop_assert_eq!(queue.remove_if_idle(slot).is_some(), idle);
                    timers.retain(|timed, _| !idle || *timed != slot);
                },
                Step::Pass(millis) => {
                    now += Duration::from_millis(millis);
                    let fired: BTreeSet<_> = std::iter::from_fn(|| queue.fire_timer(now)).collect();
                    let due: BTreeSet<_> = timers.extract_if(.., |_, at| *at <= now).map(|(slot, _)| slot).collect();
                    prop_assert_eq!(&fired, &due);
                    pending.extend(fired);
                }
            }
            prop_assert_eq!(queue.waiting(), pending.difference(&running).count());
            prop_assert_eq!(queue.next_timer(), timers.values().min().copied());
        }
    }

    /// However fast edits arrive, a backlog gets at least one turn in eight.
    #[test]
    fn a_backlog_drains_under_any_flood(backlog in 1..50u32, flood in prop::collection::vec(0..1000u16, 800)) {
        let mut queue = Queue::default();
        let mut now = Instant::now();
        (0..backlog).for_each(|key| _ = wake(&mut queue, format!("listed-{key}"), Urgency::Bulk, now));

        let mut drained = 0;
        for edits in flood.chunks(2).take((backlog * OLDEST_EVERY) as usize) {
            now += Duration::from_millis(1);
            edits.iter().for_each(|key| _ = wake(&mut queue, key, Urgency::Edit, now));
            drained += u32::from(run_one(&mut queue, now).starts_with("listed"));
        }
        prop_assert_eq!(drained, backlog);
    }

    /// An edit to a quiet key runs within two turns, whether or not the key is itself in the backlog.
    #[test]
    fn a_quiet_key_overtakes_a_relist_and_a_flood(size in 1..200u32, turns in 0..20u32, listed: bool) {
        let mut queue = Queue::default();
        let now = Instant::now();
        for key in 0..size {
            wake(&mut queue, key, Urgency::Edit, now);
            run_one(&mut queue, now);
        }
        for key in 0..size + turns {
            wake(&mut queue, key % size, Urgency::Edit, now);
            wake(&mut queue, format!("listed-{key}"), Urgency::Bulk, now);
        }
        (0..turns).for_each(|_| _ = run_one(&mut queue, now));
        if listed {
            wake(&mut queue, "quiet", Urgency::Bulk, now);
        }

        wake(&mut queue, "quiet", Urgency::Edit, now);
        prop_assert!((0..2).any(|_| run_one(&mut queue, now) == "quiet"));
    }
}
