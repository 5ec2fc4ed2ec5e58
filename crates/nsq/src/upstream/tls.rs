//! What outgoing HTTPS connections trust, and how they identify themselves.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rollcall_net::{certificates, crypto_provider, private_key};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore, SignatureScheme};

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
    trust: Option<Trust>,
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
        let trust = settings.root_ca_file.as_deref().map(Trust::file).transpose()?;
        Ok(Self { trust, identity, skip_verify: settings.insecure_skip_verify, config: OnceLock::new() })
    }

    pub(super) fn config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        self.config.get_or_init(|| self.build().map(Arc::new)).clone()
    }

    fn build(&self) -> Result<ClientConfig, rustls::Error> {
        let provider = Arc::new(crypto_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let trust = (!self.skip_verify).then(|| self.trust.clone().unwrap_or_else(Trust::system));
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier { trust, algorithms }));
        Ok(match &self.identity {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(Arc::clone(key)))),
            None => builder.with_no_client_auth(),
        })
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

#[derive(Clone, Debug)]
struct Trust {
    roots: RootCertStore,
    /// The certificates that the operator named.
    named: Vec<CertificateDer<'static>>,
}

impl Trust {
    fn file(path: &Path) -> Result<Self, TlsError> {
        let (mut roots, named) = (RootCertStore::empty(), certificates(path)?);
        for certificate in &named {
            roots.add(certificate.clone()).map_err(|source| TlsError::Unusable { path: path.into(), source })?;
        }
        Ok(Self { roots, named })
    }

    fn system() -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Self { roots, named: Vec::new() }
    }
}

/// Without `trust` it checks nothing, so that certificates which webpki cannot read pass too.
#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(Trust { roots, named }) = &self.trust {
            let parsed = ParsedCertificate::try_from(presented)?;
            match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all) {
                // `openssl req -x509` marks a self-signed certificate as an authority. Go lets a server present one
                // that is itself trusted; webpki objects to it, after checking its dates.
                Err(rustls::Error::InvalidCertificate(CertificateError::Other(_))) if named.contains(presented) => {}
                verdict => verdict?,
            }
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.trust {
            Some(_) => verify_tls12_signature(message, cert, signed, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.trust {
            Some(_) => verify_tls13_signature(message, cert, signed, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
