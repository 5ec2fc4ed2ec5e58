use http::Method;
use rollcall_api::cluster::{MemberStatus, Rebalanced, Status};

use super::Outcome;
use super::report::table;
use crate::client::Client;

#[derive(Debug, clap::Args)]
pub(crate) struct ClusterCommand {
    #[command(subcommand)]
    verb: Verb,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// List the members. Exits with 3 unless all of them are well and writes can be made
    Status,
    /// Admit a running node that is not in the leader's --peers
    Add {
        /// Its host, with its cluster port if that differs from this node's
        address: String,
    },
    /// Remove a member. If it is running, it moves its clients and stops
    Remove {
        /// Its address or its id
        member: String,
    },
    /// Move the SDKs' connections until the nodes hold equal shares
    Rebalance,
    /// Go on with this one node and its data, when the majority is lost for good
    Recover {
        /// Confirms that the other members will not come back with their data. Writes that only they had are lost
        #[arg(long, required = true)]
        others_are_gone: bool,
    },
}

impl ClusterCommand {
    pub(crate) async fn run(self) -> Outcome {
        let client = &self.client;
        let status: Status = match &self.verb {
            Verb::Status => client.call(Method::GET, "/cluster", &[]).await?,
            Verb::Add { address } => client.call(Method::POST, "/cluster/members", &[("address", address)]).await?,
            Verb::Remove { member } => client.call(Method::DELETE, "/cluster/members", &[("member", member)]).await?,
            Verb::Recover { .. } => client.call(Method::POST, "/cluster/recover", &[]).await?,
            Verb::Rebalance => {
                let outcome: Rebalanced = client.call(Method::POST, "/cluster/rebalance", &[]).await?;
                let missed = outcome.unreachable.iter().map(|address| format!("\n{address} could not be reached."));
                let words = format!("Moved {} connections.{}", outcome.moved, missed.collect::<String>());
                return Ok(client.report(&outcome, || words).amiss_unless(outcome.unreachable.is_empty()));
            }
        };
        let is_well = status.writable && status.members.iter().all(|member| member.reachable && member.fault.is_none());
        let heading = ["ADDRESS", "ID", "ROLE", "STATE", "CONNECTIONS", "APPLIED", "VERSION"].map(String::from);
        let rows: Vec<_> = [heading].into_iter().chain(status.members.iter().map(row)).collect();
        let verdict = if status.writable {
            ""
        } else {
            "\n\nThis node reaches no leader with a majority, so durable writes fail."
        };
        Ok(client
            .report(&status, || table(&rows) + verdict)
            .amiss_unless(is_well || !matches!(self.verb, Verb::Status)))
    }
}

fn row(member: &MemberStatus) -> [String; 7] {
    [
        member.address.clone(),
        member.id.clone(),
        member.role.clone(),
        member.fault.clone().unwrap_or_else(|| if member.reachable { "up" } else { "unreachable" }.into()),
        member.connections.map(|count| count.to_string()).unwrap_or_default(),
        member.applied.map(|index| index.to_string()).unwrap_or_default(),
        member.version.clone().unwrap_or_default(),
    ]
}
