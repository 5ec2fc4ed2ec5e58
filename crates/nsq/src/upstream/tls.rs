//! What outgoing HTTPS connections trust, and how they identify themselves.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rollcall_net::{certificates, crypto_provider, private_key};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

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
    roots: Option<RootCertStore>,
    identity: Option<Arc<CertifiedKey>>,
    skip_verify: bool,
    config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Tls {
    pub(crate) fn load(settings: &TlsSettings) -> Result<Self, TlsError> {
        let identity = match (&settings.cert, &settings.key) {
            (Some(cert), Some(key)) => Some(Arc::new(identity(cert, key)?)),
            (None, None) => None,
            _ => return Err(TlsError::HalfAnIdentity),
        };
        let roots = settings.root_ca_file.as_deref().map(roots).transpose()?;
        Ok(Self { roots, identity, skip_verify: settings.insecure_skip_verify, config: OnceLock::new() })
    }

    pub(super) fn config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        self.config.get_or_init(|| self.build().map(Arc::new)).clone()
    }

    fn build(&self) -> Result<ClientConfig, rustls::Error> {
        let provider = Arc::new(crypto_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = if self.skip_verify {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)))
        } else {
            builder.with_root_certificates(self.roots.clone().unwrap_or_else(system_roots))
        };
        Ok(match &self.identity {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(Arc::clone(key)))),
            None => builder.with_no_client_auth(),
        })
    }
}

fn roots(path: &Path) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(path)? {
        roots.add(certificate).map_err(|source| TlsError::Unusable { path: path.into(), source })?;
    }
    Ok(roots)
}

fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

fn identity(cert: &Path, key: &Path) -> Result<CertifiedKey, TlsError> {
    CertifiedKey::from_der(certificates(cert)?, private_key(key)?, &crypto_provider())
        .map_err(|source| TlsError::Unusable { path: key.into(), source })
}

/// Trusts whichever certificate is presented, but still checks that the server holds its key.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, cert, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, cert, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
