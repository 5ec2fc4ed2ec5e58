//! What operators see and do, free of any protocol. The native API and the console both translate into this.
//!
//! Each operation is told who calls and checks that caller's rights. What only one node knows, such as its clients and
//! its journal, is gathered from every member, and the answer names those that did not reply.

mod accounts;
mod clients;
mod configs;
mod dependencies;
mod drain;
mod failure;
mod flapping;
mod instances;
mod journal;
mod names;
mod paging;
mod registration;
mod services;
mod time;
mod topics;
mod watch;

use std::path::Path;
use std::sync::Arc;

pub use accounts::{ApiToken, Grant, IssuedToken, NewToken, NewUser, User};
pub use clients::{ClientDetail, ClientInfo, ClientSummary, Evicted, Lifeline, Subscriber, named_app};
pub use configs::{ConfigContent, ConfigDraft, ConfigQuery, ConfigSummary};
pub use dependencies::{Dependencies, Neighbour, Party};
pub use drain::{DrainProgress, Holdout, Obstacle, Patience};
pub use failure::{Code, Failure};
pub use flapping::{Flap, flapping};
pub use instances::{InstanceInfo, InstanceState, Overrides, Values};
pub use journal::{Happening, Noted, Subject};
pub use names::{ConfigName, ServiceName};
pub use paging::{Page, Paging, Search};
pub use registration::{NewInstance, Renewal};
use rollcall_access::{Accounts, Gate};
use rollcall_config::ConfigCentre;
use rollcall_node::Node;
use rollcall_node::cluster::Question;
use rollcall_node::namespaces::Namespaces;
use rollcall_node::naming::Naming;
use rollcall_node::topics::TopicDirectory;
pub use rollcall_registry::services::{DEFAULT_GROUP, DEFAULT_NAMESPACE};
pub use services::{NamespaceInfo, ServiceQuery, ServiceSettings, ServiceSummary, Tally, Totals};
pub use time::time_of;
pub use topics::{TopicInfo, TopicProducer};
pub use watch::{Endpoint, Update, Watch, Watched};

use self::journal::Archive;

pub struct Operations {
    naming: Arc<Naming>,
    topics: Arc<TopicDirectory>,
    configs: Arc<ConfigCentre>,
    gate: Arc<Gate>,
    archive: Arc<Archive>,
}

impl Operations {
    /// Starts answering the other nodes and, with a data directory, saving the journal until the node stops.
    pub fn start(
        naming: Arc<Naming>,
        topics: Arc<TopicDirectory>,
        configs: Arc<ConfigCentre>,
        gate: Arc<Gate>,
        data_dir: Option<&Path>,
    ) -> Arc<Self> {
        let archive = Archive::start(naming.node(), data_dir);
        let operations = Arc::new(Self { naming, topics, configs, gate, archive });
        operations.answer_about_services();
        operations.answer_about_clients();
        operations.answer_about_dependencies();
        operations.answer_about_drains();
        operations.answer_about_the_journal();
        operations
    }

    pub fn node(&self) -> &Arc<Node> {
        self.naming.node()
    }

    pub fn naming(&self) -> &Arc<Naming> {
        &self.naming
    }

    pub fn topics(&self) -> &Arc<TopicDirectory> {
        &self.topics
    }

    pub fn configs(&self) -> &Arc<ConfigCentre> {
        &self.configs
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.gate
    }

    pub fn accounts(&self) -> &Accounts {
        self.gate.accounts()
    }

    pub fn namespaces(&self) -> Namespaces {
        Namespaces::new(Arc::clone(self.node()))
    }

    fn answer<Q: Question>(self: &Arc<Self>, answer: fn(&Self, Q) -> Q::Answer)
    where
        Q::Answer: 'static,
    {
        let this = Arc::clone(self);
        self.node().cluster().answer(move |question| std::future::ready(answer(&this, question)));
    }
}
