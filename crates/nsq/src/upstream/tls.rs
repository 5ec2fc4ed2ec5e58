//! What outgoing HTTPS connections trust, and how they identify themselves.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rollcall_net::{Trust, certificates, client_config, crypto_provider, private_key};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, InconsistentKeys};

/// How to speak TLS to nsqd, to outside lookup servers and to Graphite.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct TlsSettings {
    /// PEM file of the authorities to trust, in place of the system's
    #[arg(long = "http-client-tls-root-ca-file", value_name = "FILE")]
    pub root_ca_file: Option<PathBuf>,
    /// PEM certificate to present to an nsqd that asks for one
    #[arg(long = "http-client-tls-cert", value_name = "FILE")]
    pub cert: Option<PathBuf>,
    /// PEM private key of that certificate
    #[arg(long = "http-client-tls-key", value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// Accept any certificate from nsqd
    #[arg(long = "http-client-tls-insecure-skip-verify")]
    pub insecure_skip_verify: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("--http-client-tls-cert and --http-client-tls-key must be given together")]
    HalfAnIdentity,
    #[error(transparent)]
    Unreadable(#[from] rollcall_net::TlsError),
    #[error("cannot use {path}: {source}")]
    Unusable { path: PathBuf, source: rustls::Error },
}

/// The named files are checked at once. The system's authorities are read at the first HTTPS call,
/// which most installations never make.
#[derive(Default)]
pub(crate) struct Tls {
    trust: Trust,
    identity: Option<Arc<CertifiedKey>>,
    config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Tls {
    pub(crate) fn load(settings: &TlsSettings) -> Result<Self, TlsError> {
        let identity = match (&settings.cert, &settings.key) {
            (Some(cert), Some(key)) => Some(Arc::new(identity(cert, key)?)),
            (None, None) => None,
            _ => return Err(TlsError::HalfAnIdentity),
        };
        let named = Trust::load(settings.root_ca_file.as_deref())?;
        let trust = if settings.insecure_skip_verify { Trust::ANYONE } else { named };
        Ok(Self { trust, identity, config: OnceLock::new() })
    }

    pub(super) fn config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        self.config.get_or_init(|| client_config(self.trust.clone(), self.identity.clone()).map(Arc::new)).clone()
    }
}

fn identity(cert: &Path, key: &Path) -> Result<CertifiedKey, TlsError> {
    let unusable = |source| TlsError::Unusable { path: key.into(), source };
    let signer = crypto_provider().key_provider.load_private_key(private_key(key)?).map_err(unusable)?;
    let identity = CertifiedKey::new(certificates(cert)?, signer);
    // rustls cannot look into a version 1 certificate, as `openssl x509 -req` makes them, but nsqd accepts one.
    match identity.keys_match() {
        Err(mismatch @ rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(unusable(mismatch)),
        _ => Ok(identity),
    }
}
