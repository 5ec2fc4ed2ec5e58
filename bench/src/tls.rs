//! A throwaway certificate for a server, and the clients that trust it.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::failure::Result;

pub(crate) const CERTIFICATE_FILE: &str = "certificate.pem";
pub(crate) const KEY_FILE: &str = "key.pem";
const HOST: &str = "localhost";

pub(crate) struct Tls(TlsConnector);

impl Tls {
    /// Writes a self-signed P-256 certificate and its key into the directory.
    #[expect(deprecated, reason = "the server uses ring too")]
    pub(crate) fn issue(directory: &Path) -> Result<Self> {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(io::Error::other)?;
        let certificate = CertificateParams::new([HOST.into()]).and_then(|params| params.self_signed(&key));
        let certificate = certificate.map_err(io::Error::other)?;
        fs::write(directory.join(CERTIFICATE_FILE), certificate.pem())?;
        fs::write(directory.join(KEY_FILE), key.serialize_pem())?;
        let mut roots = RootCertStore::empty();
        roots.add(certificate.der().clone()).map_err(io::Error::other)?;
        // What Go and Java offer first. The library's own choice, P-384, is many times slower for both ends.
        let provider = CryptoProvider { kx_groups: vec![ring::kx_group::X25519], ..ring::default_provider() };
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        // The connections stand for separate processes, which share no sessions.
        config.resumption = Resumption::disabled();
        Ok(Self(Arc::new(config).into()))
    }

    pub(crate) async fn wrap(&self, socket: TcpStream) -> Result<TlsStream<TcpStream>> {
        Ok(self.0.connect(ServerName::try_from(HOST).map_err(io::Error::other)?, socket).await?)
    }
}
