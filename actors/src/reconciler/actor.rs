//! The actor that works through one reconciler's queue.

use std::time::Duration;

use actix::{Actor, Addr, AsyncContext, Context, Handler, StreamHandler};
use tokio::time::Instant;

use super::Moment;
use crate::Gate;
use crate::barrier::Verdict;
use crate::doorbell::Ring;
use crate::events::Outbox;
use crate::leader::Leadership;
use crate::vitals::CrashGuard;
use crate::world::Shared;
use crate::writer::{Execute, Executed, Writer};

/// How long the actor runs keys before it yields. Under load a watch does one socket read each time it is polled, so a
/// longer slice would leave changes in the socket, where they cannot be merged.
const TURN: Duration = Duration::from_micros(100);

pub(crate) struct ReconcilerActor {
    pub position: usize,
    pub world: Shared,
    pub gate: Gate,
    pub writer: Addr<Writer>,
    pub events: Outbox,
    pub _crash_guard: CrashGuard,
}

impl Actor for ReconcilerActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.world.borrow().desks[self.position].bell.rings());
        context.add_stream(self.gate.changes());
    }
}

impl StreamHandler<Ring> for ReconcilerActor {
    fn handle(&mut self, _: Ring, context: &mut Context<Self>) {
        let world = &mut *self.world.borrow_mut();
        let began = Instant::now();
        let verdict = world.open_desk(self.position, began);
        if verdict == Verdict::Go {
            let permit = self.gate.permit();
            let mut moment = Moment { now: began, wall: None, leading: permit.is_some() };
            while moment.now - began < TURN
                && let Some(effects) = world.run_next(self.position, moment)
            {
                effects.notices.into_iter().for_each(|notice| self.events.post(notice));
                if let Some(permit) = permit.as_ref().filter(|_| !effects.writes.is_empty()) {
                    let (slot, writes, cause) = (effects.slot, effects.writes, effects.cause);
                    let reply = context.address().recipient();
                    self.writer.do_send(Execute { slot, writes, cause, permit: permit.clone(), reply });
                }
                let started = std::mem::replace(&mut moment.now, Instant::now());
                world.desks[self.position].metrics.took.observe((moment.now - started).as_secs_f64());
            }
        }

        let desk = &mut world.desks[self.position];
        desk.metrics.depth.set(desk.keys.waiting() as i64);
        match verdict {
            Verdict::Hold(limit) => desk.bell.set_alarm(limit),
            Verdict::Go if desk.keys.waiting() > 0 => desk.bell.ring_after_others(),
            Verdict::Go => {
                desk.bell.set_alarm(desk.keys.next_timer());
                desk.barrier.release();
            }
        }
        if verdict == Verdict::Go {
            world.lift_barriers();
        }
    }
}

impl StreamHandler<Leadership> for ReconcilerActor {
    fn handle(&mut self, leadership: Leadership, _: &mut Context<Self>) {
        if leadership == Leadership::Leading {
            self.world.borrow_mut().resume(self.position, Instant::now());
        }
    }
}

impl Handler<Executed> for ReconcilerActor {
    type Result = ();

    fn handle(&mut self, Executed { slot, outcome }: Executed, _: &mut Context<Self>) {
        let world = &mut *self.world.borrow_mut();
        world.finish_writes(self.position, slot, outcome, Instant::now());
        world.desks[self.position].bell.ring();
    }
}
