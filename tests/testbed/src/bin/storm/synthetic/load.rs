//! The events, the reconcile function, and the check that every key ends on its last value.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use testbed::Usage;
use tokio::sync::{mpsc, oneshot};

use super::{Measured, Shape, Trial};

pub const NAMESPACE: &str = "storm";
pub const SETTING: &str = "setting";
pub const UID: &str = "00000000-0000-0000-0000-000000000000";
const SETTING_INDEX: usize = usize::MAX;
/// The number of keys on each stream that only latency probes edit. A stream gets a probe every 2 ms, so each key gets
/// one every 5 s.
const QUIET: usize = 2500;
const TICK: Duration = Duration::from_millis(1);
const PAGE: usize = 500;
const LIMIT: Duration = Duration::from_secs(60);

/// An object of either stream. Items are reconciled. An item reads the note of the same name, and the one setting. Each
/// side builds its cached object from this on its own thread, as it would from JSON.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
pub struct Spec {
    pub index: usize,
    /// The version at which the object was last edited.
    pub value: u64,
    /// For a probe, when it was due, in nanoseconds from the start.
    due: Option<u64>,
}

impl Spec {
    pub fn name(self) -> String {
        if self.index == SETTING_INDEX { SETTING.into() } else { self.index.to_string() }
    }
}

pub type Batch = Vec<Event<Spec>>;

pub struct Streams {
    pub items: mpsc::Receiver<Batch>,
    pub notes: mpsc::Receiver<Batch>,
    pub done: oneshot::Receiver<()>,
}

/// What the reconcile function has seen.
pub struct Observed {
    pub shape: Shape,
    work: Duration,
    began: Instant,
    keys: usize,
    /// For each key, the last value seen of its item, of its note, and of the setting.
    seen: Vec<[AtomicU64; 3]>,
    waits: Mutex<[Vec<u64>; 2]>,
}

impl Observed {
    pub fn has_note(&self, index: usize) -> bool {
        index >= self.keys
    }

    pub fn has_setting(&self, index: usize) -> bool {
        matches!(self.shape, Shape::FanOut { .. }) && index < self.keys
    }

    pub fn reconcile(&self, item: Spec, note: Option<Spec>, setting: Option<Spec>) {
        for (stream, spec) in [Some(item), note, setting].into_iter().enumerate() {
            let Some(Spec { value, due, .. }) = spec else { continue };
            if self.seen[item.index][stream].swap(value, Relaxed) != value
                && let Some(due) = due
            {
                self.waits.lock()[stream].push((self.began.elapsed().as_nanos() as u64).saturating_sub(due));
            }
        }
        if !self.work.is_zero() {
            let began = Instant::now();
            while began.elapsed() < self.work {}
        }
    }
}

/// Starts the thread that generates events. The caller must then run the reconciler on its own thread.
pub fn start(trial: Trial) -> (Arc<Observed>, Streams, JoinHandle<Result<Measured>>) {
    let all = trial.keys + 2 * QUIET;
    let observed = Arc::new(Observed {
        shape: trial.shape,
        work: Duration::from_micros(trial.work_micros),
        began: Instant::now(),
        keys: trial.keys,
        seen: (0..all).map(|_| Default::default()).collect(),
        waits: Mutex::default(),
    });
    // The channels are short, like a socket's buffer, so that a side that falls behind delays its stream.
    let ((to_items, items), (to_notes, notes), (finish, done)) =
        (mpsc::channel(4), mpsc::channel(4), oneshot::channel());
    let generator = Generator {
        observed: observed.clone(),
        senders: [to_items, to_notes],
        random: fastrand::Rng::with_seed(trial.seed),
        expected: vec![[0; 3]; all],
        version: 0,
        probes: [0; 2],
    };
    let thread = std::thread::spawn(move || {
        let _finish: oneshot::Sender<()> = finish;
        generator.run()
    });
    (observed, Streams { items, notes, done }, thread)
}

struct Generator {
    observed: Arc<Observed>,
    senders: [mpsc::Sender<Batch>; 2],
    random: fastrand::Rng,
    expected: Vec<[u64; 3]>,
    /// The latest version, which is also the number of events so far.
    version: u64,
    probes: [usize; 2],
}

impl Generator {
    fn run(mut self) -> Result<Measured> {
        self.send(1, vec![Event::Init, Event::InitDone])?;
        self.list(false)?;
        self.await_end_state()?;

        let mib = |bytes| bytes as f64 / f64::from(1 << 20);
        let (cpu_before, events_before, mut early_mib) = (reconciler_cpu()?, self.version, 0.0);
        match self.observed.shape {
            Shape::Edits { spread, per_second, millis } => self.ticks(millis, |generator, _| {
                Ok((0..per_second / 1000).map(|_| generator.random_edit(spread)).collect())
            })?,
            Shape::Relist => {
                self.list(true)?;
                self.ticks(500, |_, _| Ok(Vec::new()))?;
            }
            Shape::FanOut { changes } => self.ticks(changes * 1000, |generator, tick| {
                if tick % 1000 == 0 {
                    let setting = generator.next(SETTING_INDEX, None);
                    let keys = generator.observed.keys;
                    generator.expected[..keys].iter_mut().for_each(|values| values[2] = setting.value);
                    generator.send(1, vec![Event::Apply(setting)])?;
                }
                Ok(Vec::new())
            })?,
            Shape::Unthrottled { events } => {
                for batch in 1..=events / 100 {
                    let edits = (0..100).map(|_| self.random_edit(self.observed.keys)).collect();
                    self.send(0, edits)?;
                    if batch == events / 1000 {
                        early_mib = mib(Usage::of(std::process::id())?.resident_bytes);
                    }
                }
            }
            Shape::Reads(_) => {}
        }
        self.await_end_state()?;

        let (cpu, usage) = (reconciler_cpu()?.saturating_sub(cpu_before), Usage::of(std::process::id())?);
        let p99_millis = self.observed.waits.lock().clone().map(|mut waits| {
            waits.sort_unstable();
            waits.get(waits.len() * 99 / 100).map_or(0.0, |nanos| *nanos as f64 / 1e6)
        });
        let cpu_micros_per_event = cpu.as_secs_f64() * 1e6 / (self.version - events_before).max(1) as f64;
        Ok(Measured {
            cpu_micros_per_event,
            p99_millis,
            peak_mib: mib(usage.peak_bytes),
            early_mib,
            final_mib: mib(usage.resident_bytes),
        })
    }

    /// Every millisecond, sends the batch from `storm` and a probe. A delayed probe's wait counts from when it was due.
    fn ticks(&mut self, count: u64, mut storm: impl FnMut(&mut Self, u64) -> Result<Batch>) -> Result<()> {
        let began = Instant::now();
        for tick in 0..count {
            let scheduled = began + TICK * tick as u32;
            let early = scheduled.saturating_duration_since(Instant::now());
            sleep(early);
            let mut batch = storm(self, tick)?;
            let due = if early.is_zero() { scheduled } else { Instant::now() };
            match tick % 2 {
                0 => batch.push(self.probe(0, due)),
                _ => self.probe_notes(due)?,
            }
            if !batch.is_empty() {
                self.send(0, batch)?;
            }
        }
        Ok(())
    }

    /// Relists the items. Probes go only to the notes meanwhile, because a stream carries no edits during its list.
    fn list(&mut self, probing: bool) -> Result<()> {
        self.send(0, vec![Event::Init])?;
        let all = self.expected.len();
        for first in (0..all).step_by(PAGE) {
            let page =
                (first..all.min(first + PAGE)).map(|index| Event::InitApply(self.edit(0, index, None))).collect();
            self.send(0, page)?;
            if probing {
                self.probe_notes(Instant::now())?;
            }
        }
        self.send(0, vec![Event::InitDone])
    }

    fn probe_notes(&mut self, due: Instant) -> Result<()> {
        let probe = self.probe(1, due);
        self.send(1, vec![probe])
    }

    fn probe(&mut self, stream: usize, due: Instant) -> Event<Spec> {
        self.probes[stream] += 1;
        let index = self.observed.keys + stream * QUIET + self.probes[stream] % QUIET;
        Event::Apply(self.edit(stream, index, Some((due - self.observed.began).as_nanos() as u64)))
    }

    fn random_edit(&mut self, spread: usize) -> Event<Spec> {
        let index = self.random.usize(..spread);
        Event::Apply(self.edit(0, index, None))
    }

    fn edit(&mut self, stream: usize, index: usize, due: Option<u64>) -> Spec {
        let spec = self.next(index, due);
        self.expected[index][stream] = spec.value;
        spec
    }

    fn next(&mut self, index: usize, due: Option<u64>) -> Spec {
        self.version += 1;
        Spec { index, value: self.version, due }
    }

    fn send(&self, stream: usize, batch: Batch) -> Result<()> {
        self.senders[stream].blocking_send(batch).map_err(|_| anyhow!("the side under test has stopped"))
    }

    fn await_end_state(&self) -> Result<()> {
        let began = Instant::now();
        for (index, (seen, expected)) in self.observed.seen.iter().zip(&self.expected).enumerate() {
            while seen.each_ref().map(|value| value.load(Relaxed)) != *expected {
                ensure!(began.elapsed() < LIMIT, "item {index} ended on {seen:?}, not {expected:?}");
                sleep(TICK);
            }
        }
        Ok(())
    }
}

/// The process's CPU time, less that of this thread, which only makes the events.
fn reconciler_cpu() -> Result<Duration> {
    use nix::time::ClockId;
    let this_thread = Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now()?);
    Ok(Duration::from(ClockId::CLOCK_PROCESS_CPUTIME_ID.now()?).saturating_sub(this_thread))
}
