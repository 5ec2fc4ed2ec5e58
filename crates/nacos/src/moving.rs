//! Sends connections to other nodes, for a rebalance or before this node stops.

use std::iter::repeat_n;
use std::sync::Arc;
use std::time::Duration;

use rollcall_node::cluster::{HangUp, Load, LoadQuestion, Shed};
use tokio::time::{sleep, timeout};

use crate::Nacos;
use crate::grpc::session::Session;

/// Batches are this far apart. They grow with the number of connections, so that there are never more than 30.
const PAUSE: Duration = Duration::from_millis(100);
const LEAST_BATCH: usize = 25;
const MOST_BATCHES: usize = 30;
/// Python and Rust ignore a connect-reset, so their connections are closed after this.
const TIME_TO_OBEY: Duration = Duration::from_secs(2);

impl Nacos {
    pub(crate) fn answer_other_nodes(self: &Arc<Self>) {
        let (cluster, this) = (self.node().cluster(), Arc::clone(self));
        cluster.answer(move |LoadQuestion| {
            let (host, port, stopping) = (this.location.host.clone(), this.location.port, this.node().is_stopping());
            std::future::ready(Load { host, port, connections: this.settled_sessions().len(), stopping })
        });
        let this = Arc::clone(self);
        cluster.answer(move |HangUp(id)| {
            this.sessions.lock().get(&*id).into_iter().for_each(|session| session.close_by(this.node().now().tick));
            std::future::ready(())
        });
        let this = Arc::clone(self);
        cluster.answer(move |shed: Shed| {
            let this = Arc::clone(&this);
            async move { this.shed(shed).await }
        });
    }

    /// Moves every connection to the nodes that stay. Call it once the node has begun to stop.
    pub async fn evacuate(&self) {
        self.shed(self.node().cluster().plan_to_leave().await).await;
    }

    /// Those that are set up, oldest first.
    pub(crate) fn settled_sessions(&self) -> Vec<Arc<Session>> {
        let mut sessions: Vec<_> = self.sessions.lock().values().filter(|it| it.setup().is_some()).cloned().collect();
        sessions.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        sessions
    }

    /// Returns how many were moved, once they have gone.
    async fn shed(&self, Shed(targets): Shed) -> usize {
        let mut sessions = self.settled_sessions();
        // Those that can be told where to go come first.
        sessions.sort_by_key(|session| !obeys_a_reset(session));
        let places = targets.iter().flat_map(|target| repeat_n(target, target.connections));
        let moves: Vec<_> = sessions.into_iter().zip(places).collect();
        for batch in moves.chunks(LEAST_BATCH.max(moves.len().div_ceil(MOST_BATCHES))) {
            for (session, target) in batch {
                let now = self.node().now().tick;
                session.ask_to_move(Some((&target.host, &target.port.to_string())), now);
                session.close_by(now + TIME_TO_OBEY);
            }
            sleep(PAUSE).await;
        }
        let any_left = || {
            let open = self.sessions.lock();
            moves.iter().any(|(session, _)| open.contains_key(&session.id))
        };
        let gone = async {
            while any_left() {
                sleep(PAUSE).await;
            }
        };
        timeout(TIME_TO_OBEY + 2 * PAUSE, gone).await.ok();
        moves.len()
    }
}

fn obeys_a_reset(session: &Session) -> bool {
    session
        .setup()
        .is_some_and(|setup| ["Nacos-Java", "Nacos-Go"].iter().any(|sdk| setup.profile.agent.starts_with(sdk)))
}
