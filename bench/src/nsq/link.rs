//! An nsqd's TCP link to its lookup server.

use std::net::SocketAddr;
use std::time::Duration;

use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::failure::{Result, ensure, excerpt};
use crate::trial::{Background, Task};
use crate::web;

const LONGEST_REPLY: u32 = 1 << 16;
const PING_PERIOD: Duration = Duration::from_secs(15);

pub(crate) struct Link(BufReader<TcpStream>);

impl Link {
    pub(super) async fn identify(lookup: SocketAddr, identity: &impl Serialize) -> Result<Self> {
        let mut link = Self(BufReader::new(web::connect(lookup).await?));
        let identity = serde_json::to_vec(identity)?;
        link.0.write_all(&[b"  V1IDENTIFY\n", &(identity.len() as u32).to_be_bytes()[..], &identity].concat()).await?;
        let reply = link.reply().await?;
        ensure!(serde_json::from_slice::<serde_json::Value>(&reply)?["tcp_port"].is_u64(), "{}", excerpt(&reply));
        Ok(link)
    }

    /// Sends whole lines, each of which must be answered `OK`.
    pub(crate) async fn command(&mut self, lines: &str) -> Result<()> {
        self.0.write_all(lines.as_bytes()).await?;
        for line in lines.lines() {
            let reply = self.reply().await?;
            ensure!(reply == b"OK", "{} for {line}", excerpt(&reply));
        }
        Ok(())
    }

    /// Pings like an idle nsqd. The link ends with the task.
    pub(crate) fn keep_alive(mut self, background: &Background) -> Task {
        background.spawn(async move {
            loop {
                sleep(PING_PERIOD).await;
                self.command("PING\n").await?;
            }
        })
    }

    async fn reply(&mut self) -> Result<Vec<u8>> {
        let length = self.0.read_u32().await?;
        ensure!(length <= LONGEST_REPLY, "a reply of {length} bytes");
        let mut reply = vec![0; length as usize];
        self.0.read_exact(&mut reply).await?;
        Ok(reply)
    }
}
