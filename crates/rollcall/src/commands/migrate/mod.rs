//! Copies what a running Nacos holds. `docs/moving-from-nacos.md` describes it.

mod destination;
mod follow;
mod source;
mod tally;

use std::path::PathBuf;
use std::time::Duration;

use http::Method;
use rollcall_access::Secret;
use rollcall_migration::Change;
use rollcall_migration::item::Kind;
use rollcall_node::parse_period;
use rollcall_operations::Code;
use serde_json::Value;

use self::destination::{Destination, Mode, addition};
use self::follow::Follower;
use self::source::{Api, Items, Reading, Source};
use self::tally::Tally;
use super::Outcome;
use super::nacos_http::{NacosAddress, NacosError, NacosHttp};
use super::report::{notice, print, progress_bar};
use crate::client::{Client, ClientError};

const CIRCULAR: &str = "--from leads to the destination itself";

#[derive(Debug, clap::Args)]
pub(crate) struct Migrate {
    /// Nacos, or another Rollcall: [http[s]://]HOST[:PORT][/CONTEXT-PATH]
    #[arg(long, value_name = "URL")]
    from: NacosAddress,

    /// An administrator at the source
    #[arg(long, env = "ROLLCALL_FROM_USER", value_name = "USER", requires = "from_password")]
    from_user: Option<String>,

    #[arg(
        long,
        env = "ROLLCALL_FROM_PASSWORD",
        hide_env_values = true,
        value_name = "PASSWORD",
        requires = "from_user"
    )]
    from_password: Option<Secret>,

    /// The certificates to trust for an https source, in place of the system's
    #[arg(long, value_name = "FILE")]
    from_ca_cert: Option<PathBuf>,

    /// [default: by the source's version]
    #[arg(long, value_name = "API")]
    from_api: Option<Api>,

    /// Only this namespace (repeatable) [default: all]
    #[arg(long, value_name = "ID")]
    namespace: Vec<String>,

    /// Leave out users, roles and permissions
    #[arg(long)]
    skip_accounts: bool,

    /// Replace what is in Rollcall already and differs
    #[arg(long)]
    overwrite: bool,

    /// Write nothing, and say what would be copied
    #[arg(long, group = "mode")]
    dry_run: bool,

    /// Write nothing, and exit with 3 unless everything at the source is the same in Rollcall
    #[arg(long, group = "mode")]
    compare: bool,

    /// Keep copying until stopped, live instances too
    #[arg(long, group = "mode")]
    follow: bool,

    /// The pause between two passes of --follow
    #[arg(long, default_value = "5s", value_name = "TIME", value_parser = parse_period)]
    interval: Duration,

    #[command(flatten)]
    client: Client,
}

/// The halves of the source that are read apart.
#[derive(Clone, Copy)]
enum Part {
    Services,
    ConfigsAndAccounts,
}

struct Migration<'a> {
    source: Source,
    destination: Destination<'a>,
    skip_accounts: bool,
}

impl From<NacosError> for ClientError {
    fn from(error: NacosError) -> Self {
        let failure = match error.is_denial() {
            true => {
                Code::Forbidden.because(format_args!("{error}; --from-user and --from-password name an administrator"))
            }
            false => Code::Unavailable.because(error),
        };
        failure.into()
    }
}

impl Migrate {
    pub(super) async fn run(self) -> Outcome {
        let http = NacosHttp::new(self.from.clone(), self.from_ca_cert.as_deref())?;
        let login = self.from_user.clone().zip(self.from_password.as_ref().map(|password| password.expose().into()));
        let migration = Migration {
            source: Source::open(http, self.from_api, login, &self.namespace).await?,
            destination: Destination { client: &self.client, overwrite: self.overwrite },
            skip_accounts: self.skip_accounts,
        };
        migration.refuse_a_circle().await?;
        let (mut tally, mut copied) = (Tally::default(), [Items::new(), Items::new()]);
        let parts = [Part::ConfigsAndAccounts, Part::Services];
        if !self.dry_run && !self.compare {
            for (part, copied) in parts.into_iter().zip(&mut copied) {
                let changes = migration.survey(part, &mut Tally::default()).await?;
                let verdicts =
                    with_bar("copying", async |bar| migration.destination.send(&changes, Mode::Write, bar).await)
                        .await?;
                tally.count_copies(&changes, &verdicts);
                *copied = Follower::dealt_with(changes, &verdicts);
            }
        }
        let compare = async {
            for part in parts {
                let changes = migration.survey(part, &mut tally).await?;
                let verdicts =
                    with_bar("comparing", async |bar| migration.destination.send(&changes, Mode::Compare, bar).await)
                        .await?;
                tally.count_comparison(&changes, &verdicts);
            }
            let is_good = tally.problems.is_empty() && (self.dry_run || tally.to_copy() == 0);
            Ok(self.client.report(&tally, || tally.in_words(self.dry_run)).amiss_unless(is_good))
        };
        if !self.follow {
            return compare.await;
        }
        // Live instances do not wait for the comparison.
        let [rest, services] = copied;
        let follow_the_rest = async {
            print(&(compare.await?.text + "\n"))?;
            notice("Following, with live instances. Stop this once the source has been stopped.");
            Err(Follower::new(Part::ConfigsAndAccounts, rest).run(&migration, self.interval).await)
        };
        tokio::select! {
            ended = follow_the_rest => ended,
            ended = Follower::new(Part::Services, services).run(&migration, self.interval) => Err(ended),
        }
    }
}

async fn with_bar<T>(doing: &'static str, work: impl AsyncFnOnce(&dyn Fn(usize, usize)) -> T) -> T {
    let bar = progress_bar("{bar:24} {pos}/{len} {msg}", 0).with_message(doing);
    let outcome = work(&|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
    .await;
    bar.finish_and_clear();
    outcome
}

impl Migration<'_> {
    async fn read(&self, part: Part, progress: &dyn Fn(usize, usize)) -> Result<Reading, ClientError> {
        if let Part::Services = part {
            return Ok(self.source.read_services(progress).await?);
        }
        let mut reading = self.source.read_configs(progress).await?;
        if !self.skip_accounts {
            self.source.read_accounts(&mut reading).await?;
        }
        Ok(reading)
    }

    /// What there is to store, of one part.
    async fn survey(&self, part: Part, tally: &mut Tally) -> Result<Vec<Change>, ClientError> {
        let Reading { mut items, left_out } = with_bar("reading", async |bar| self.read(part, bar).await).await?;
        tally.problems.extend(left_out);
        items.values().for_each(|item| tally.note_offline(item));
        items.retain(|(kind, _), item| *kind != Kind::LiveInstances && !item.is_default());
        Ok(items.into_values().map(addition).collect())
    }

    /// A destination that followed itself would keep its own provisional records alive for ever.
    async fn refuse_a_circle(&self) -> Result<(), ClientError> {
        let Some(node) = self.source.rollcall_node().await? else { return Ok(()) };
        let cluster: Value = self.destination.client.call(Method::GET, "/cluster", &[]).await?;
        let is_member = cluster["members"].as_array().into_iter().flatten().any(|member| member["id"] == *node);
        if is_member { Err(Code::Conflict.because(CIRCULAR).into()) } else { Ok(()) }
    }
}
