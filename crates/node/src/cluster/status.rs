//! What administrators see of the cluster, and do to its membership.

use std::sync::Arc;

use rollcall_access::{Action, Caller, Denied, Resource};
use rollcall_registry::journal::SubjectKind;
use rollcall_store::{MembershipError, Progress};
use serde::{Deserialize, Serialize};

use super::{Cluster, Load, Member, PATIENCE, Question, full_address};
use crate::Node;

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error("this server is standalone; start it with --peers to make it part of a cluster")]
    Standalone,
    #[error("the member at {0} has more of the log; recover there, or stop it first")]
    Behind(String),
    #[error(transparent)]
    Membership(#[from] MembershipError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Leader,
    Follower,
    /// Admitted, and still catching up.
    Learner,
    /// Not admitted.
    Waiting,
}

#[derive(Debug)]
pub struct Status {
    /// Whether a majority and its leader are in contact with this node, so that durable writes can be made.
    pub writable: bool,
    pub members: Vec<MemberStatus>,
}

#[derive(Debug)]
pub struct MemberStatus {
    pub member: Member,
    pub role: Role,
    /// `None` if it did not answer.
    pub report: Option<Report>,
    /// `None` also if it is not serving Nacos clients.
    pub load: Option<Load>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub version: String,
    pub progress: Progress,
    pub fault: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct HowAreYou;

impl Question for HowAreYou {
    const NAME: &'static str = "status";
    type Answer = Report;
}

impl Cluster {
    pub(super) fn answer_status(&self) {
        let member = self.store.member().map(Arc::downgrade).unwrap_or_default();
        self.answer(move |HowAreYou| {
            let (progress, fault) =
                member.upgrade().map(|member| (member.progress(), member.fault())).unwrap_or_default();
            let fault = fault.map(|fault| fault.to_string());
            std::future::ready(Report { version: env!("CARGO_PKG_VERSION").into(), progress, fault })
        });
    }

    fn role_of(&self, id: u64) -> Role {
        let Some(member) = self.store.member() else { return Role::Leader };
        let leader = member.leader();
        member.peers().view(|view| match view.roster() {
            _ if leader == Some(id) && view.has_quorum() => Role::Leader,
            roster if roster.voters.iter().any(|voters| voters.contains(&id)) => Role::Follower,
            roster if roster.addresses.contains_key(&id) => Role::Learner,
            _ => Role::Waiting,
        })
    }

    pub async fn status(&self, caller: &Caller) -> Result<Status, Denied> {
        caller.require(Action::Read, Resource::Server)?;
        let ask = |member: Member| async {
            let (report, load) = tokio::join!(self.ask_one(&member, &HowAreYou, PATIENCE), self.load_of(&member));
            MemberStatus { role: self.role_of(member.id), member, report, load }
        };
        let members = futures_util::future::join_all(self.members().into_iter().map(ask)).await;
        let is_led = members.iter().any(|member| member.role == Role::Leader && member.report.is_some());
        Ok(Status { writable: is_led && self.store.member().is_none_or(|member| !member.must_grow()), members })
    }
}

impl Node {
    pub async fn add_member(&self, caller: &Caller, address: &str) -> Result<(), ClusterError> {
        self.member_for(caller)?.add(address.into()).await?;
        self.audit_cluster(caller, format!("added the node at {address}"));
        Ok(())
    }

    /// `name` is a member's id or address.
    pub async fn remove_member(&self, caller: &Caller, name: &str) -> Result<(), ClusterError> {
        let address = full_address(name, self.cluster().port()).ok();
        let members = self.cluster().members();
        let named = members.iter().filter(|member| {
            u64::from_str_radix(name, 16) == Ok(member.id) || Some(&member.address) == address.as_ref()
        });
        // A wiped node and the member that it was share an address for a while.
        let member = self.member_for(caller)?;
        let id = named.map(|named| named.id).min_by_key(|&id| member.peers().view(|view| view.reaches(id)));
        member.remove(id.ok_or_else(|| MembershipError::NoSuchMember(name.into()))?).await?;
        self.audit_cluster(caller, format!("removed the member {name}"));
        Ok(())
    }

    /// Goes on with this node alone, when the majority is lost for good.
    pub async fn recover_cluster(&self, caller: &Caller) -> Result<(), ClusterError> {
        let member = self.member_for(caller)?;
        let reports = self.cluster().ask(&HowAreYou, PATIENCE).await.answered;
        let log = |progress: Progress| (progress.term, progress.index);
        let ahead = reports.into_iter().find(|(_, report)| log(report.progress) > log(member.progress()));
        if let Some((other, _)) = ahead {
            return Err(ClusterError::Behind(other.address));
        }
        member.recover().await?;
        self.audit_cluster(caller, "recovered the cluster, with this node as its only member".into());
        Ok(())
    }

    fn member_for(&self, caller: &Caller) -> Result<&rollcall_store::Member, ClusterError> {
        caller.require(Action::Write, Resource::Server)?;
        self.store().member().map(|member| &**member).ok_or(ClusterError::Standalone)
    }

    pub(super) fn audit_cluster(&self, caller: &Caller, what: String) {
        self.audit(caller, SubjectKind::Server, &"cluster".into(), what);
    }
}
