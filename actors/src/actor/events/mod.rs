//! The event recorder, which writes Kubernetes Events and keeps warnings from expiring.

mod decode_errors;
mod recorder;
mod renewal;
mod requests;

pub(crate) use recorder::{EventRecorder, EventSender};
