//! The gate and the accounts together, on a store in memory and a clock that is turned by hand.

mod accounts;
mod logins;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rollcall_store::Store;

use crate::{AccessSettings, AuthMode, Caller, Credentials, Denied, Entry, Gate, Host};

const PEER: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::new(10, 0, 0, 7)), 1);
const LIFETIME: Duration = Duration::from_secs(60);

struct Stage {
    store: Store,
    epoch_ms: AtomicU64,
}

impl Host for Stage {
    fn store(&self) -> &Store {
        &self.store
    }

    fn epoch_ms(&self) -> u64 {
        self.epoch_ms.load(SeqCst)
    }

    fn note_change(&self, _: Option<&Caller>, _: &str, _: String) {}

    fn note_refused_login(&self, _: SocketAddr, _: &str, _: &'static str) {}
}

impl Stage {
    async fn new() -> Arc<Self> {
        Arc::new(Self { store: Store::in_memory().await.unwrap(), epoch_ms: AtomicU64::new(1_000_000) })
    }

    /// Gates on one store stand for the nodes of a cluster.
    fn gate(self: &Arc<Self>) -> Gate {
        let (trust, trust_also) = Default::default();
        let settings =
            AccessSettings { auth: AuthMode::Auto, trust, trust_also, admin_password: None, token_lifetime: LIFETIME };
        Gate::new(&settings, true, Arc::<Self>::clone(self)).unwrap()
    }

    /// With the user `admin`, whose password is `right`.
    async fn established() -> (Arc<Self>, Gate) {
        let stage = Self::new().await;
        let gate = stage.gate();
        gate.accounts().settle_admin(Some(&"right".into()), None).await.unwrap();
        (stage, gate)
    }
}

fn operator() -> Caller {
    Caller::local(PEER)
}

async fn bearer(gate: &Gate, token: &str) -> Result<Caller, Denied> {
    gate.admit(Entry::Guarded, PEER, || Credentials::Token(token)).await
}
