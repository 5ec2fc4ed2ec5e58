//! Decides who gets in, says so, and keeps the administrator's password settled.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rollcall_access::{AccountError, AdminPasswordError, Gate, PasswordFile, Secret};
use rollcall_net::{BrowserGuard, Reception, Tasks, TlsError};
use rollcall_node::Node;
use tokio::time::{Instant, sleep, timeout};

use crate::ports::Listeners;
use crate::settings::Settings;

/// Without a quorum the start goes on after this, and the first administrator is made later.
const PATIENCE_AT_START: Duration = Duration::from_secs(10);
const SETTLE_EVERY: Duration = Duration::from_secs(1);
const PATIENCE_WITH_A_RESET: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub(crate) enum AccessError {
    #[error(
        "no nsqd could register: this server asks for credentials, and nsqd has none to give. \
         Add `--trust CIDR` for the networks of your nsqd nodes and consumers"
    )]
    NoNsqdCouldRegister,
    #[error(
        "nobody could get in: this server asks for credentials, and has no user. Add `--trust CIDR` for the networks \
         that need none, or set ROLLCALL_ADMIN_PASSWORD, or give `--data-dir` to keep a random password in"
    )]
    NobodyCouldGetIn,
    #[error("{} is not a data directory of Rollcall; name the server's with --data-dir", .0.display())]
    NotADataDirectory(PathBuf),
    #[error(transparent)]
    Account(#[from] AccountError),
    #[error(transparent)]
    AdminPassword(#[from] AdminPasswordError),
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    System(#[from] io::Error),
}

/// Puts the limits, TLS and the browser guards in front of every port, and returns the gate for the fronts.
pub(crate) async fn guard(
    listeners: &mut Listeners,
    settings: &Settings,
    node: &Arc<Node>,
    fronts: &Tasks,
) -> Result<Arc<Gate>, AccessError> {
    // A proxy that passes addresses on is there to let other machines in.
    let exposed = listeners.iter().any(|listener| !listener.address().ip().to_canonical().is_loopback())
        || !settings.reception.proxy_protocol_from.is_empty();
    let gate = Arc::new(Gate::new(&settings.access, exposed, Arc::<Node>::clone(node))?);
    let is_open = !gate.asks_for_credentials();
    if !is_open && settings.access.trust.is_empty() {
        if listeners.is_lookup_alone() {
            return Err(AccessError::NoNsqdCouldRegister);
        } else if settings.data_dir.is_none() && settings.access.admin_password.is_none() {
            return Err(AccessError::NobodyCouldGetIn);
        }
    }

    let mut names = settings.reception.allow_host.clone();
    names.extend(settings.advertise.clone());
    names.push(gethostname::gethostname().to_string_lossy().into_owned());
    let browsers = BrowserGuard { names, is_open, trusted: settings.access.trust.clone() };
    let (descriptors, _) = rlimit::Resource::NOFILE.get()?;
    let reception = Reception::start(&settings.reception, descriptors, browsers, fronts)?;
    listeners.put_behind(&reception);

    let file = settings.data_dir.as_deref().map(PasswordFile::within);
    if !is_open {
        let is_led = node.store().member().is_none_or(|member| member.leader().is_some() && !member.must_grow());
        let patience = if is_led { PATIENCE_AT_START } else { Duration::ZERO };
        settle_admin(&gate, settings.access.admin_password.clone(), file.clone(), patience, fronts).await?;
    }
    summarise(settings, &gate, file.as_ref(), listeners);
    tracing::info!(max_connections = reception.max_connections(), "connections are limited");
    Ok(gate)
}

/// Tries once now, and from then on in a task that ends with the fronts, which also takes up resets.
async fn settle_admin(
    gate: &Arc<Gate>,
    supplied: Option<Secret>,
    file: Option<PasswordFile>,
    patience: Duration,
    fronts: &Tasks,
) -> Result<(), AdminPasswordError> {
    if supplied.is_some() && gate.accounts().is_established() {
        tracing::info!(
            "the supplied admin password counts at the first start only; `rollcall reset-admin-password` sets it anew"
        );
    }
    match timeout(patience, gate.accounts().settle_admin(supplied.as_ref(), file.as_ref())).await {
        Ok(Err(AdminPasswordError::Account(AccountError::Store(_)))) | Err(_) => {}
        Ok(outcome) => outcome?,
    }
    let gate = Arc::clone(gate);
    fronts.spawn_until_stopped(async move {
        let mut reported = None;
        loop {
            sleep(SETTLE_EVERY).await;
            let fault = gate
                .accounts()
                .settle_admin(supplied.as_ref(), file.as_ref())
                .await
                .err()
                .map(|fault| fault.to_string());
            if let Some(fault) = fault.as_ref().filter(|_| fault != reported) {
                tracing::warn!("{fault}; this is tried again every second");
            }
            reported = fault;
        }
    });
    Ok(())
}

fn summarise(settings: &Settings, gate: &Gate, file: Option<&PasswordFile>, listeners: &Listeners) {
    let access = &settings.access;
    if !gate.asks_for_credentials() {
        tracing::info!("who gets in: every program on this machine, without credentials, and nobody else");
        if !access.trust.is_empty() || access.admin_password.is_some() {
            tracing::warn!("on loopback, --trust and the admin password count only with `--auth always`");
        }
        return;
    }
    match file.map(PasswordFile::path).filter(|path| path.exists()) {
        Some(path) => {
            tracing::info!("who gets in: users and API tokens. The first password of admin is in {}", path.display())
        }
        None if gate.accounts().is_established() => {
            tracing::info!("who gets in: users, admin among them, and API tokens")
        }
        None if file.is_some() || access.admin_password.is_some() => {
            tracing::warn!("who gets in: no user yet; admin is made as soon as the store takes writes");
        }
        None => {}
    }
    if !access.trust.is_empty() {
        let networks: Vec<_> = access.trust.iter().map(ToString::to_string).collect();
        let grants: String = access.trust_also.iter().flat_map(|grant| [", and for ", grant.name()]).collect();
        let networks = networks.join(", ");
        tracing::info!("who gets in without credentials: {networks}, to register, discover and read configs{grants}");
    } else if listeners.nsq.lookup_tcp.is_some() {
        tracing::warn!(
            "who gets in without credentials: nobody, so no nsqd can register; `--trust CIDR` admits a network"
        );
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct ResetAdminPassword {
    /// The server's data directory
    #[arg(long, env = "ROLLCALL_DATA_DIR", default_value = "rollcall-data", value_name = "DIR")]
    data_dir: PathBuf,

    /// The new password [default: a random one, in DIR/admin-password]
    #[arg(long, env = "ROLLCALL_ADMIN_PASSWORD", hide_env_values = true, value_name = "PASSWORD")]
    #[arg(value_parser = str::parse::<Secret>)]
    admin_password: Option<Secret>,
}

impl ResetAdminPassword {
    pub(crate) fn run(self) -> Result<(), AccessError> {
        if !self.data_dir.join("identity").try_exists()? {
            return Err(AccessError::NotADataDirectory(self.data_dir));
        }
        let file = PasswordFile::within(&self.data_dir);
        let supplied = self.admin_password.filter(|password| !password.expose().is_empty());
        tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
            file.request_reset(supplied.as_ref()).await?;
            let deadline = Instant::now() + PATIENCE_WITH_A_RESET;
            while file.is_reset_requested() && Instant::now() < deadline {
                sleep(Duration::from_millis(50)).await;
            }
            Ok::<_, AdminPasswordError>(())
        })?;
        let which = supplied.map_or_else(|| format!("in {}", file.path().display()), |_| "the one you gave".into());
        let when = match file.is_reset_requested() {
            true => "It takes effect once the server runs, asks for credentials and has a quorum",
            false => "It is in force",
        };
        Ok(writeln!(io::stdout(), "The new password of admin is {which}. {when}.")?)
    }
}
