//! The calling side of TLS.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::{TlsError, certificates, crypto_provider};

/// Whose certificates a caller accepts. The default is those that the system's authorities have signed.
#[derive(Clone, Debug, Default)]
pub struct Trust(Source);

#[derive(Clone, Debug, Default)]
enum Source {
    #[default]
    System,
    File(Authorities),
    Anyone,
}

#[derive(Clone, Debug)]
struct Authorities {
    roots: RootCertStore,
    /// The certificates that the operator named.
    named: Vec<CertificateDer<'static>>,
}

impl Trust {
    pub const ANYONE: Self = Self(Source::Anyone);

    /// Those of a PEM file, in place of the system's, if one is named.
    pub fn load(path: Option<&Path>) -> Result<Self, TlsError> {
        let Some(path) = path else { return Ok(Self::default()) };
        let (mut roots, named) = (RootCertStore::empty(), certificates(path)?);
        let added = named.iter().try_for_each(|certificate| roots.add(certificate.clone()));
        added.map_err(|error| TlsError::Unusable { path: path.into(), cause: error.to_string() })?;
        Ok(Self(Source::File(Authorities { roots, named })))
    }
}

/// The system's authorities are read here, and not before. `identity` is shown to a server that asks for one.
pub fn client_config(trust: Trust, identity: Option<Arc<CertifiedKey>>) -> Result<ClientConfig, rustls::Error> {
    let authorities = match trust.0 {
        Source::System => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            Some(Authorities { roots, named: Vec::new() })
        }
        Source::File(authorities) => Some(authorities),
        Source::Anyone => None,
    };
    let provider = Arc::new(crypto_provider());
    let verifier = Arc::new(Verifier { authorities, algorithms: provider.signature_verification_algorithms });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
    Ok(match identity {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    })
}

/// Without authorities it checks nothing, so that certificates which webpki cannot read pass too.
#[derive(Debug)]
struct Verifier {
    authorities: Option<Authorities>,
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
        if let Some(Authorities { roots, named }) = &self.authorities {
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
        match self.authorities {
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
        match self.authorities {
            Some(_) => verify_tls13_signature(message, cert, signed, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
