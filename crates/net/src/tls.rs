//! The server's side of TLS, with certificates that are replaced while it runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use arc_swap::ArcSwap;
use clap::ValueEnum;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::Tasks;

const RELOAD_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "ServerTls")]
#[command(next_help_heading = "TLS (the files are read again when they change)")]
pub struct TlsSettings {
    /// PEM certificate chain. With it the HTTP and gRPC ports speak TLS
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,

    /// PEM private key of that certificate
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,

    /// PEM authorities. With it a TLS client must show a certificate that one of them has signed
    #[arg(long, value_name = "FILE")]
    pub tls_client_ca: Option<PathBuf>,

    /// Ports that take plaintext beside TLS (repeatable). nsqd cannot call the lookup port over TLS
    #[arg(long, default_value = "lookup-http", value_name = "PORT", value_delimiter = ',', ignore_case = true)]
    pub allow_plaintext: Vec<TlsPort>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum TlsPort {
    Nacos,
    Grpc,
    LookupHttp,
    Admin,
    None,
}

impl fmt::Display for TlsPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("TLS takes both --tls-cert and --tls-key")]
    Incomplete,
    #[error("cannot read {} as {what} in PEM: {cause}", .path.display())]
    Unreadable { path: PathBuf, what: &'static str, cause: String },
    #[error("cannot use {}: {cause}", .path.display())]
    Unusable { path: PathBuf, cause: String },
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds in seconds")]
pub fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn read_pem<T>(path: &Path, what: &'static str, parse: fn(&[u8]) -> Result<T, pem::Error>) -> Result<T, TlsError> {
    let unreadable = |cause: String| TlsError::Unreadable { path: path.into(), what, cause };
    let bytes = fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    // The library's own errors can quote a line of the key.
    parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(|error| match error {
        pem::Error::NoItemsFound => unreadable("it holds none, or an encrypted one".into()),
        _ => unreadable("it is damaged or cut short".into()),
    })
}

/// Those of a PEM file, which must hold at least one.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    read_pem(path, "a certificate", |bytes| {
        let found = CertificateDer::pem_slice_iter(bytes).collect::<Result<Vec<_>, _>>()?;
        if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) }
    })
}

pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, TlsError> {
    read_pem(path, "a private key", PrivateKeyDer::from_pem_slice)
}

#[derive(Debug)]
struct Files {
    cert: PathBuf,
    key: PathBuf,
    client_ca: Option<PathBuf>,
}

impl Files {
    /// Contents and not times are compared, because Kubernetes swaps a symbolic link and `cp -p` keeps the time.
    fn contents(&self) -> Vec<Option<Vec<u8>>> {
        [&self.cert, &self.key].into_iter().chain(&self.client_ca).map(|path| fs::read(path).ok()).collect()
    }

    fn load(&self) -> Result<Configs, TlsError> {
        let unusable =
            |path: &Path, cause: &dyn fmt::Display| TlsError::Unusable { path: path.into(), cause: cause.to_string() };
        let provider = Arc::new(crypto_provider());
        let mut clients = WebPkiClientVerifier::no_client_auth();
        if let Some(path) = &self.client_ca {
            let mut roots = RootCertStore::empty();
            certificates(path)?
                .into_iter()
                .try_for_each(|root| roots.add(root))
                .map_err(|error| unusable(path, &error))?;
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
            clients = verifier.build().map_err(|error| unusable(path, &error))?;
        }
        let (chain, key) = (certificates(&self.cert)?, private_key(&self.key)?);
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_client_cert_verifier(clients).with_single_cert(chain, key))
            .map_err(|error| {
                unusable(&self.key, &format_args!("it does not go with {}: {error}", self.cert.display()))
            })?;
        let speaking = |protocol: &str| {
            let mut config = config.clone();
            config.alpn_protocols = vec![protocol.into()];
            Arc::new(config)
        };
        Ok(Configs { http1: speaking("http/1.1"), http2: speaking("h2") })
    }
}

#[derive(Debug)]
struct Configs {
    http1: Arc<ServerConfig>,
    http2: Arc<ServerConfig>,
}

#[derive(Debug)]
pub(crate) struct Tls {
    files: Files,
    configs: ArcSwap<Configs>,
    plaintext_ports: Vec<TlsPort>,
}

impl Tls {
    /// Watches the files until `tasks` stop.
    pub(crate) fn start(settings: &TlsSettings, tasks: &Tasks) -> Result<Option<Arc<Self>>, TlsError> {
        let files = match settings.clone() {
            TlsSettings { tls_cert: Some(cert), tls_key: Some(key), tls_client_ca: client_ca, .. } => {
                Files { cert, key, client_ca }
            }
            TlsSettings { tls_cert: None, tls_key: None, tls_client_ca: None, .. } => return Ok(None),
            _ => return Err(TlsError::Incomplete),
        };
        let (mut seen, configs) = (files.contents(), ArcSwap::from_pointee(files.load()?));
        let tls = Arc::new(Self { files, configs, plaintext_ports: settings.allow_plaintext.clone() });
        let watched = Arc::clone(&tls);
        tasks.spawn_until_stopped(async move {
            loop {
                tokio::time::sleep(RELOAD_EVERY).await;
                let tls = Arc::clone(&watched);
                seen = tokio::task::spawn_blocking(move || tls.reload_unless(&seen)).await.unwrap_or_default();
            }
        });
        Ok(Some(tls))
    }

    fn reload_unless(&self, seen: &[Option<Vec<u8>>]) -> Vec<Option<Vec<u8>>> {
        let contents = self.files.contents();
        if contents != seen {
            match self.files.load().map(|configs| self.configs.store(Arc::new(configs))) {
                Ok(()) => tracing::info!("the TLS files were read again"),
                Err(error) => tracing::warn!(%error, "the TLS files have changed, but the earlier ones stay in use"),
            }
        }
        contents
    }

    pub(crate) fn allows_plaintext(&self, port: TlsPort) -> bool {
        self.plaintext_ports.contains(&port)
    }

    pub(crate) fn acceptor(&self, port: TlsPort) -> TlsAcceptor {
        let configs = self.configs.load();
        Arc::clone(if port == TlsPort::Grpc { &configs.http2 } else { &configs.http1 }).into()
    }
}
