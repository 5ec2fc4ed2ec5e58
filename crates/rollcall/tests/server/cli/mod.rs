//! The commands, run as a user runs them.

mod accounts;
mod configs;
mod drain;
mod listings;
mod register;
mod watch;
mod why;

use rustix::process::Signal;

use crate::access::ADMIN_HTTP;
use crate::support::Server;

impl Server {
    /// Restarts it with the admin port that it has.
    async fn restart_in_place(&mut self, signal: Signal) {
        let port = self.address(ADMIN_HTTP).port().to_string();
        self.launch = self.launch.clone().variable("ROLLCALL_ADMIN_PORT", &port);
        self.restart(signal).await;
    }
}

/// An address that no other test has, so that a port stays free during a restart.
fn own_address(test: u8) -> String {
    format!("127.98.{}.{test}", std::process::id() % 250)
}
