//! The core through its public face, on a clock that the tests move.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod leases;
mod limits;
mod merging;
mod model;
mod provisional;
mod rig;
mod rows;
mod views;
