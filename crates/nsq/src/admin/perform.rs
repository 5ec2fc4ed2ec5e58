//! Carries an action out on the lookup servers and the nodes, and tells the journal and the notification endpoint.

use std::sync::Arc;

use rollcall_access::{Caller, Resource};

use super::action::{Action, Verb};
use super::node::Node;
use super::notify::{Notice, Origin};
use super::partial::{AdminError, Failures, Partial};
use super::{Admin, nsqd};

/// How many nodes carried the action out.
type Outcome = Result<Partial<usize>, AdminError>;

impl Admin {
    /// Fails with [`AdminError::NotCarriedOut`] if there were nodes to ask and none of them did it.
    ///
    /// It runs in a task that ends with the action, so a caller who hangs up leaves nothing half done or unrecorded.
    pub async fn perform(self: &Arc<Self>, caller: &Caller, origin: Origin, action: Action) -> Outcome {
        caller.require(rollcall_access::Action::Write, Resource::Topic(&action.topic))?;
        let (admin, caller) = (Arc::clone(self), caller.clone());
        let (done, outcome) = tokio::sync::oneshot::channel();
        self.tasks.spawn(async move {
            let outcome = admin.carry_out(&caller, &action).await;
            admin.record(&caller, &action, &outcome);
            let directory_changed = matches!(action.verb, Verb::Create | Verb::Delete)
                && matches!(outcome, Err(AdminError::NotCarriedOut(_)))
                && !admin.directory(&caller).is_fixed();
            if outcome.is_ok() || directory_changed {
                admin.notify(&caller, &origin, &action);
            }
            done.send(outcome).ok();
        });
        outcome.await.unwrap_or_else(|_| Err(AdminError::NotCarriedOut(Failures::default())))
    }

    async fn carry_out(&self, caller: &Caller, action: &Action) -> Outcome {
        let directory = self.directory(caller);
        let mut failures = Failures::default();
        let nodes = match &action.verb {
            Verb::Create if directory.is_fixed() => {
                let nodes = directory.nodes().await?.noting(&mut failures);
                if action.channel.is_some() {
                    // A node where this fails refuses the channel too, and is named for that.
                    self.ask_nodes(&nodes, &action.on_topic()).await;
                }
                nodes
            }
            Verb::Create => {
                directory.apply(action).await.or_no_answer_from("nsqlookupd")?.noting(&mut failures);
                match action.channel {
                    Some(_) => directory.producers(&action.topic).await?.noting(&mut failures),
                    None => Vec::new(),
                }
            }
            Verb::Delete => {
                // Afterwards the directory no longer knows who has it.
                let nodes = directory.producers(&action.topic).await?.noting(&mut failures);
                let lookupds = directory.apply(action).await;
                let lookupds =
                    if lookupds.none_had_it() { lookupds } else { lookupds.or_no_answer_from("nsqlookupd")? };
                lookupds.noting(&mut failures);
                nodes
            }
            Verb::Tombstone(name) => {
                let node = self.registered(caller, name).await?.noting(&mut failures);
                directory.apply(action).await.or_no_answer_from("nsqlookupd")?.noting(&mut failures);
                vec![node]
            }
            Verb::Pause | Verb::Unpause | Verb::Empty => {
                directory.producers(&action.topic).await?.noting(&mut failures)
            }
        };
        let answers = self.ask_nodes(&nodes, action).await;
        match action.verb {
            _ if !answers.all_failed() => {}
            Verb::Delete | Verb::Tombstone(_) if answers.none_had_it() => {}
            Verb::Tombstone(_) => return Err(AdminError::NoAnswer("nsqd", answers.after(failures).failures)),
            _ => return Err(AdminError::NotCarriedOut(answers.after(failures).failures)),
        }
        Ok(answers.after(failures).map(|done| done.len()))
    }

    async fn ask_nodes(&self, nodes: &[Node], action: &Action) -> Partial<Vec<()>> {
        let target = action.on_nsqd();
        let calls: Vec<_> =
            nsqd::distinct(nodes).map(|node| (node.name(), self.upstream.post(&node.reached_at, &target))).collect();
        Partial::gather(calls).await
    }

    fn record(&self, caller: &Caller, action: &Action, outcome: &Outcome) {
        let result = match outcome {
            Ok(done) if done.failures.0.is_empty() => format!("was done on {} nsqd", done.value),
            Ok(done) => format!("was done on {} nsqd, and failed on {}", done.value, done.failures),
            Err(error) => format!("failed: {error}"),
        };
        let object = action.channel.as_deref().or(action.node()).unwrap_or(&action.topic);
        self.topics.audit(caller, &action.topic, format!("{} {object:.300} {result:.2000}", action.name()));
    }

    fn notify(&self, caller: &Caller, origin: &Origin, action: &Action) {
        let Some(notifier) = &self.notifier else { return };
        let implied = (action.verb == Verb::Create && action.channel.is_some()).then(|| action.on_topic());
        for action in implied.iter().chain([action]) {
            let (topic, channel, node) = (&*action.topic, action.channel.as_deref(), action.node());
            notifier.notify(Notice { action: &action.name(), topic, channel, node }, caller, origin);
        }
    }
}
