//! The commands that talk to a running server.

mod accounts;
mod backup;
mod cluster;
mod config;
mod doctor;
mod drain;
mod history;
mod listings;
mod migrate;
mod nacos_http;
mod naming;
mod register;
mod report;
mod watch;

use std::process::ExitCode;

use self::report::{Report, notice, print};
use crate::client::ClientError;

type Outcome = Result<Report, ClientError>;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum ClientCommand {
    /// List services
    Services(listings::Services),
    /// List a service's instances, with their state and their owners
    Instances(listings::OfService),
    /// List a service's subscribers, and who is behind
    Subscribers(listings::OfService),
    /// List NSQ topics
    Topics(listings::OfServer),
    /// List the clients of every node
    Clients(listings::OfServer),
    /// Tell what happened to a service, an instance or a topic, and why
    Why(history::Why),
    /// List what operators did
    Audit(history::Audit),
    /// Print a service or a topic, and then each change
    Watch(watch::Watch),
    /// Keep an address registered, while a program runs or until this is stopped
    Register(register::Register),
    /// Take an instance out, and wait until no consumer holds it. Exits with 3, naming them, if some still do
    Drain(drain::Drain),
    /// List a drained instance again
    Undrain(drain::Undrain),
    /// End a client, live or provisional, with all that it holds
    Evict(drain::Evict),
    /// Read and publish configs
    Config(config::ConfigCommand),
    /// Manage users
    User(accounts::UserCommand),
    /// Manage what roles allow
    Role(accounts::RoleCommand),
    /// Manage API tokens
    Token(accounts::TokenCommand),
    /// Look at a cluster, or change its members
    Cluster(cluster::ClusterCommand),
    /// Write the durable state to a file, while the server runs
    Backup(backup::Backup),
    /// Bring a backup back, into a running server or a new data directory
    Restore(backup::Restore),
    /// Copy what a running Nacos holds, and compare the two
    Migrate(migrate::Migrate),
    /// Test what an SDK needs of an address, and explain what fails
    Doctor(doctor::Doctor),
}

impl ClientCommand {
    /// Exits with 0 if all is well, 3 if it ran and found something amiss, and otherwise with the error's code.
    pub(crate) fn run(self) -> ExitCode {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| ClientError::Local("start".into(), error));
        let reported = runtime.and_then(|runtime| runtime.block_on(self.perform())).and_then(|report| {
            let ending = if report.text.is_empty() { "" } else { "\n" };
            print(&(report.text + ending)).map(|_| report.is_good)
        });
        ExitCode::from(match reported {
            Ok(true) => 0,
            Ok(false) => 3,
            Err(error) => {
                notice(format_args!("error: {error}"));
                error.exit_code()
            }
        })
    }

    async fn perform(self) -> Outcome {
        match self {
            Self::Services(command) => command.run().await,
            Self::Instances(command) => command.instances().await,
            Self::Subscribers(command) => command.subscribers().await,
            Self::Topics(command) => command.topics().await,
            Self::Clients(command) => command.clients().await,
            Self::Why(command) => command.run().await,
            Self::Audit(command) => command.run().await,
            Self::Watch(command) => command.run().await,
            Self::Register(command) => command.run().await,
            Self::Drain(command) => command.run().await,
            Self::Undrain(command) => command.run().await,
            Self::Evict(command) => command.run().await,
            Self::Config(command) => command.run().await,
            Self::User(command) => command.run().await,
            Self::Role(command) => command.run().await,
            Self::Token(command) => command.run().await,
            Self::Cluster(command) => command.run().await,
            Self::Backup(command) => command.run().await,
            Self::Restore(command) => command.run().await,
            Self::Migrate(command) => command.run().await,
            Self::Doctor(command) => command.run().await,
        }
    }
}
