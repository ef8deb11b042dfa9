//! Ingresses that were written for ingress-nginx: how they are served, assessed, compared and converted.

mod cases;
mod env;
