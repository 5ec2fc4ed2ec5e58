//! A server process, and clients that can do what no SDK would.

mod cli;
mod link;
mod relay;
mod server;
mod web;

use std::fmt::Debug;
use std::time::Duration;

pub(crate) use cli::Running;
pub(crate) use link::{Link, Message, envelope};
pub(crate) use relay::Relay;
pub(crate) use server::{Launch, Server};
use tokio::time::{Instant, sleep};
pub(crate) use web::{Reply, Web};

/// Far longer than anything takes, so that a busy machine fails no test.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Reads until the reading is `settled`, and returns that one.
pub(crate) async fn eventually<T: Debug>(mut read: impl AsyncFnMut() -> T, settled: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let reading = read().await;
        if settled(&reading) {
            return reading;
        }
        assert!(Instant::now() < deadline, "never settled; the last reading was {reading:?}");
        sleep(Duration::from_millis(20)).await;
    }
}
