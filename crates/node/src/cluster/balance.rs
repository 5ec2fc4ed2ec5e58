//! Spreads the SDKs' connections over the nodes. The Nacos front answers these questions and does the moving.

use std::time::Duration;

use futures_util::future::join_all;
use rollcall_access::{Action, Caller, Denied, Resource};
use serde::{Deserialize, Serialize};

use super::{Cluster, Member, PATIENCE, Question};
use crate::Node;

/// How long a node may take to move its share. See [`Shed`].
const TIME_TO_SHED: Duration = Duration::from_secs(60);

/// Where a node serves Nacos clients, and how many.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    pub host: String,
    /// The HTTP port.
    pub port: u16,
    pub connections: usize,
    pub stopping: bool,
}

#[derive(Serialize, Deserialize)]
pub struct LoadQuestion;

impl Question for LoadQuestion {
    const NAME: &'static str = "load";
    type Answer = Load;
}

/// Asks a node to send `connections` of its own to each of these. The answer is how many were sent away.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shed(pub Vec<Load>);

/// Closes the connection of that id, on the node that holds it.
#[derive(Serialize, Deserialize)]
pub struct HangUp(pub String);

impl Question for HangUp {
    const NAME: &'static str = "hang-up";
    type Answer = ();
}

impl Question for Shed {
    const NAME: &'static str = "shed";
    type Answer = usize;
}

#[derive(Debug)]
pub struct Rebalanced {
    pub moved: usize,
    pub unreachable: Vec<Member>,
}

impl Cluster {
    pub(super) async fn load_of(&self, member: &Member) -> Option<Load> {
        self.ask_one(member, &LoadQuestion, PATIENCE).await
    }

    /// Where this node's connections should go when it stops, so that the others end up even.
    pub async fn plan_to_leave(&self) -> Shed {
        let mut loads = self.ask(&LoadQuestion, PATIENCE / 3).await.answered;
        let own = self.store.node_id();
        loads.retain(|(member, load)| member.id == own || !load.stopping);
        plan(&loads).into_iter().find(|(member, _)| member.id == own).map_or(Shed(Vec::new()), |(_, shed)| shed)
    }
}

impl Node {
    /// Returns once the connections have been moved.
    pub async fn rebalance(&self, caller: &Caller) -> Result<Rebalanced, Denied> {
        caller.require(Action::Write, Resource::Server)?;
        let cluster = self.cluster();
        let loads = cluster.ask(&LoadQuestion, PATIENCE).await;
        let (orders, mut outcome) = (plan(&loads.answered), Rebalanced { moved: 0, unreachable: loads.unreachable });
        let answers = join_all(orders.iter().map(|(member, shed)| cluster.ask_one(member, shed, TIME_TO_SHED))).await;
        for ((member, _), moved) in orders.into_iter().zip(answers) {
            outcome.moved += moved.unwrap_or(0);
            outcome.unreachable.extend(moved.is_none().then_some(member));
        }
        self.audit_cluster(caller, format!("moved {} connections", outcome.moved));
        Ok(outcome)
    }
}

/// The fewest moves that leave no node more than one connection from another, and none on a node that is stopping.
fn plan(loads: &[(Member, Load)]) -> Vec<(Member, Shed)> {
    let total: usize = loads.iter().map(|(_, load)| load.connections).sum();
    let (mut staying, leaving): (Vec<_>, Vec<_>) = loads.iter().partition(|(_, load)| !load.stopping);
    staying.sort_by_key(|(_, load)| std::cmp::Reverse(load.connections));
    let nodes = staying.len();
    let fair =
        staying.into_iter().enumerate().map(|(place, node)| (node, total / nodes + usize::from(place < total % nodes)));
    let shares: Vec<_> = fair.chain(leaving.into_iter().map(|node| (node, 0))).collect();
    let room = |((_, load), share): &(&(Member, Load), usize)| Load {
        connections: share.saturating_sub(load.connections),
        ..load.clone()
    };
    let mut rooms: Vec<_> = shares.iter().map(room).collect();
    let mut orders = Vec::new();
    for ((member, load), share) in shares {
        let (mut excess, mut targets) = (load.connections.saturating_sub(share), Vec::new());
        for room in &mut rooms {
            let connections = excess.min(room.connections);
            (excess, room.connections) = (excess - connections, room.connections - connections);
            targets.extend((connections > 0).then(|| Load { connections, ..room.clone() }));
        }
        orders.extend((!targets.is_empty()).then(|| (member.clone(), Shed(targets))));
    }
    orders
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `(from, to, connections)`, for nodes numbered from 1.
    fn moves(nodes: &[(usize, bool)]) -> Vec<(u64, u16, usize)> {
        let node = |(port, &(connections, stopping)): (u16, _)| {
            (
                Member { address: String::new(), id: port.into() },
                Load { host: String::new(), port, connections, stopping },
            )
        };
        let orders = plan(&(1..).zip(nodes).map(node).collect::<Vec<_>>());
        orders.iter().flat_map(|(from, shed)| shed.0.iter().map(|to| (from.id, to.port, to.connections))).collect()
    }

    #[test]
    fn the_fewest_connections_move() {
        assert_eq!(moves(&[(0, false), (60, false), (40, false)]), [(2, 1, 26), (3, 1, 7)]);
        assert_eq!(moves(&[(3, false), (4, false), (3, false)]), []);
        assert_eq!(moves(&[(10, true), (2, false), (6, false)]), [(1, 3, 3), (1, 2, 7)]);
        assert_eq!(moves(&[(10, true)]), []);
    }
}
