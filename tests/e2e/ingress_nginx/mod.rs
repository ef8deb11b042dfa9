//! Ingresses that were written for ingress-nginx: how they are served, assessed, compared and converted.

mod assess;
mod cases;
mod compare;
mod convert;
mod env;
mod manual;
mod serving;
