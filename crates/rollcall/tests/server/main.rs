//! Drives the real binary over its ports.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a test fails by panicking")]

mod access;
mod api;
mod backup;
mod cli;
mod cluster;
mod config;
mod console;
mod dns;
mod doctor;
mod format_1;
mod metrics;
mod migrate;
mod naming;
mod nsq;
mod program;
mod support;
