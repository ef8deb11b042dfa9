//! The actor that works through one reconciler's queue.

use std::time::Duration;

use actix::{Actor, Addr, AsyncContext, Context, Handler, StreamHandler};
use tokio::time::Instant;

use super::crash_guard::CrashGuard;
use super::writer::{Execute, Executed, Writer};
use crate::actor::events::EventSender;
use crate::gate::{Gate, Leadership};
use crate::state::{BarrierState, RunContext, SharedState, Wake};

/// How long the actor runs keys before it yields. Under load a watch does one socket read each time it is polled, so a
/// longer slice would leave changes in the socket, where they cannot be merged.
const TIME_SLICE: Duration = Duration::from_micros(100);

pub(crate) struct ReconcilerActor {
    pub position: usize,
    pub state: SharedState,
    pub gate: Gate,
    pub writer: Addr<Writer>,
    pub events: EventSender,
    pub _crash_guard: CrashGuard,
}

impl Actor for ReconcilerActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.state.borrow().reconcilers[self.position].notifier.wakes());
        context.add_stream(self.gate.changes());
    }
}

impl StreamHandler<Wake> for ReconcilerActor {
    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        let state = &mut *self.state.borrow_mut();
        let began = Instant::now();
        let barrier_state = state.check_ready(self.position, began);
        if barrier_state == BarrierState::Open {
            let permit = self.gate.permit();
            let mut run = RunContext { now: began, wall: None, leading: permit.is_some() };
            while run.now - began < TIME_SLICE
                && let Some(effects) = state.run_next(self.position, run)
            {
                effects.pending_events.into_iter().for_each(|pending| self.events.send(pending));
                if let Some(permit) = permit.as_ref().filter(|_| !effects.writes.is_empty()) {
                    let (slot, writes, cause) = (effects.slot, effects.writes, effects.cause);
                    let reply = context.address().recipient();
                    self.writer.do_send(Execute { slot, writes, cause, permit: permit.clone(), reply });
                }
                let started = std::mem::replace(&mut run.now, Instant::now());
                state.reconcilers[self.position].metrics.took.observe((run.now - started).as_secs_f64());
            }
        }

        let reconciler = &mut state.reconcilers[self.position];
        reconciler.metrics.depth.set(reconciler.keys.waiting() as i64);
        match barrier_state {
            BarrierState::Blocked(limit) => reconciler.notifier.set_timer(limit),
            BarrierState::Open if reconciler.keys.waiting() > 0 => reconciler.notifier.notify_after_yield(),
            BarrierState::Open => {
                reconciler.notifier.set_timer(reconciler.keys.next_timer());
                reconciler.barrier.release();
            }
        }
        if barrier_state == BarrierState::Open {
            state.recheck_barriers();
        }
    }
}

impl StreamHandler<Leadership> for ReconcilerActor {
    fn handle(&mut self, leadership: Leadership, _: &mut Context<Self>) {
        if leadership == Leadership::Leading {
            self.state.borrow_mut().resume(self.position, Instant::now());
        }
    }
}

impl Handler<Executed> for ReconcilerActor {
    type Result = ();

    fn handle(&mut self, Executed { slot, outcome }: Executed, _: &mut Context<Self>) {
        let state = &mut *self.state.borrow_mut();
        state.finish_writes(self.position, slot, outcome, Instant::now());
        state.reconcilers[self.position].notifier.notify();
    }
}
