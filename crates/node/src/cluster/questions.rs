//! Asking every member the same thing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::RwLock;
use rollcall_peer::{PULSE, Peers, Refusal, Request};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::{Cluster, Member, PATIENCE};

/// How long an order is kept for a member that is out of contact, and how many are.
const ORDERS_LAST: Duration = Duration::from_secs(3600);
const MAX_WAITING_ORDERS: usize = 4096;

/// It travels in postcard, as does its answer, so a new shape of either takes a new name.
/// Members trust each other: the caller's rights are checked before asking.
pub trait Question: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;
    type Answer: Serialize + DeserializeOwned + Send;
}

/// Each member is in one of the lists, which are in the order of addresses.
#[derive(Debug)]
pub struct Answers<A> {
    pub answered: Vec<(Member, A)>,
    /// Out of contact, too slow, or with nobody there to answer this question.
    pub unreachable: Vec<Member>,
}

#[derive(Serialize, Deserialize)]
struct Ask {
    name: String,
    question: Bytes,
}

impl Request for Ask {
    const NAME: &'static str = "ask";
    type Reply = Bytes;
}

impl Ask {
    fn new<Q: Question>(question: &Q) -> Option<Self> {
        Some(Self { name: Q::NAME.into(), question: postcard::to_stdvec(question).ok()?.into() })
    }
}

type Answerer = Arc<dyn Fn(Bytes) -> BoxFuture<'static, postcard::Result<Vec<u8>>> + Send + Sync>;

pub(super) struct Desk {
    answerers: RwLock<BTreeMap<&'static str, Answerer>>,
    waiting_orders: Arc<Semaphore>,
}

impl Default for Desk {
    fn default() -> Self {
        Self { answerers: RwLock::default(), waiting_orders: Arc::new(Semaphore::new(MAX_WAITING_ORDERS)) }
    }
}

impl Desk {
    pub(super) fn serve(self: &Arc<Self>, peers: &Peers) {
        let desk = Arc::clone(self);
        peers.handle(move |_, ask: Ask| {
            let desk = Arc::clone(&desk);
            async move { desk.reply(&ask).await }
        });
    }

    async fn reply(&self, ask: &Ask) -> Result<Bytes, Refusal> {
        let answerer = self.answerers.read().get(&*ask.name).cloned().ok_or(Refusal::UnknownRequest)?;
        answerer(ask.question.clone()).await.map(Bytes::from).map_err(|error| Refusal::Unable(error.to_string()))
    }
}

impl Cluster {
    /// Makes `answer` this node's way of answering. An answer for another node is finished even if that gives up.
    pub fn answer<Q: Question, F>(&self, answer: impl Fn(Q) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Q::Answer> + Send + 'static,
    {
        let answerer: Answerer = Arc::new(move |question| {
            let answer = postcard::from_bytes(&question).map(&answer);
            Box::pin(async move { postcard::to_stdvec(&answer?.await) })
        });
        self.desk.answerers.write().insert(Q::NAME, answerer);
    }

    /// Asks every member at once, this one too.
    pub async fn ask<Q: Question>(&self, question: &Q, patience: Duration) -> Answers<Q::Answer> {
        let members = self.members();
        let answers = join_all(members.iter().map(|member| self.ask_one(member, question, patience))).await;
        let mut sorted = Answers { answered: Vec::new(), unreachable: Vec::new() };
        for (member, answer) in members.into_iter().zip(answers) {
            match answer {
                Some(answer) => sorted.answered.push((member, answer)),
                None => sorted.unreachable.push(member),
            }
        }
        sorted
    }

    pub async fn ask_one<Q: Question>(&self, member: &Member, question: &Q, patience: Duration) -> Option<Q::Answer> {
        let ask = Ask::new(question)?;
        let answer = match self.peers().filter(|_| member.id != self.store.node_id()) {
            Some(peers) => timeout(patience, Box::pin(peers.call(member.id, &ask, patience))).await.ok()?.ok()?,
            None => timeout(patience, Box::pin(self.desk.reply(&ask))).await.ok()?.ok()?,
        };
        postcard::from_bytes(&answer).ok()
    }

    /// As [`Cluster::ask`], and the members that were not reached are told when they are back, if this node is still
    /// running. `order` is given the time that has passed. An order may come twice, and late ones in any order.
    pub async fn tell<Q: Question>(&self, order: impl Fn(Duration) -> Q + Send + Sync + 'static) -> Answers<Q::Answer> {
        let (given, order) = (Instant::now(), Arc::new(order));
        let answers = self.ask(&order(Duration::ZERO), PATIENCE).await;
        for &Member { id, .. } in &answers.unreachable {
            let room = Arc::clone(&self.desk.waiting_orders).try_acquire_owned();
            let (Some(peers), Ok(room)) = (self.peers(), room) else { break };
            let (caller, order) = (Arc::clone(peers), Arc::clone(&order));
            let deliver = async move {
                loop {
                    caller.until(|view| view.fellow(id).is_some()).await;
                    // Gives it time to take in the records that the order is about.
                    sleep(PULSE).await;
                    let Some(ask) = Ask::new(&order(given.elapsed())) else { return };
                    if caller.call(id, &ask, PATIENCE).await.is_ok() {
                        return;
                    }
                }
            };
            peers.spawn(async move { drop((timeout(ORDERS_LAST, deliver).await, room)) });
        }
        answers
    }
}
