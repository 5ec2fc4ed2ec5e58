use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{ALL, Subnet};

/// How long the bytes from one node to another take. `None` holds them.
type Delays = [[Option<Duration>; 3]; 3];

const WHOLE: Delays = [[Some(Duration::ZERO); 3]; 3];

/// Stands at each node's cluster address, and can hold or delay what passes between two nodes without closing anything.
pub(super) struct Switchboard {
    delays: watch::Sender<Delays>,
    _tasks: JoinSet<()>,
}

impl Switchboard {
    /// Where the node really listens, and so where its calls come from.
    pub(super) fn behind(subnet: Subnet, node: usize) -> SocketAddr {
        subnet.at(100 + node, 7848)
    }

    pub(super) async fn between(subnet: Subnet) -> Self {
        let (delays, mut tasks) = (watch::Sender::new(WHOLE), JoinSet::new());
        for to in ALL {
            let (listener, delays) = (TcpListener::bind(subnet.at(to, 7848)).await.unwrap(), delays.subscribe());
            tasks.spawn(async move {
                let mut pipes = JoinSet::new();
                while let Ok((near, caller)) = listener.accept().await {
                    let from = ALL.into_iter().find(|&node| Self::behind(subnet, node).ip() == caller.ip()).unwrap();
                    let Ok(far) = TcpStream::connect(Self::behind(subnet, to)).await else { continue };
                    let _ = (near.set_nodelay(true), far.set_nodelay(true));
                    let ((near_in, near_out), (far_in, far_out)) = (near.into_split(), far.into_split());
                    pipes.spawn(pipe(near_in, far_out, [from, to], delays.clone()));
                    pipes.spawn(pipe(far_in, near_out, [to, from], delays.clone()));
                }
            });
        }
        Self { delays, _tasks: tasks }
    }

    pub(super) fn isolate(&self, node: usize) {
        self.delays.send_modify(|delays| {
            for other in ALL.into_iter().filter(|&other| other != node) {
                (delays[node][other], delays[other][node]) = (None, None);
            }
        });
    }

    pub(super) fn delay_to(&self, node: usize, delay: Duration) {
        self.delays.send_modify(|delays| delays.iter_mut().for_each(|from| from[node] = Some(delay)));
    }

    pub(super) fn heal(&self) {
        self.delays.send_replace(WHOLE);
    }
}

async fn pipe(
    mut input: OwnedReadHalf,
    mut output: OwnedWriteHalf,
    [from, to]: [usize; 2],
    mut delays: watch::Receiver<Delays>,
) {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length = input.read(&mut buffer).await.unwrap_or(0);
        let Ok(delay) = delays.wait_for(|delays| delays[from][to].is_some()).await.map(|delays| delays[from][to])
        else {
            return;
        };
        if let Some(delay) = delay.filter(|delay| !delay.is_zero()) {
            tokio::time::sleep(delay).await;
        }
        if length == 0 || output.write_all(&buffer[..length]).await.is_err() {
            return;
        }
    }
}
