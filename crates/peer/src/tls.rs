//! TLS 1.3 with raw public keys (RFC 7250). Both ends sign with a key derived from the secret, and accept no other.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{AlwaysResolvesClientRawPublicKeys, Resumption};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error,
    PeerIncompatible, ServerConfig, SignatureScheme,
};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::secret::Proof;
use crate::{Handshake, Secret, Stream, Wire};

/// TCP between nodes that share at least one secret.
pub struct TlsWire {
    listener: TcpListener,
    /// Calls leave from the address that the node listens on, so that firewalls can tell nodes on one host apart.
    source: IpAddr,
    acceptor: TlsAcceptor,
    connectors: Vec<(ServerName<'static>, TlsConnector)>,
}

impl TlsWire {
    pub fn new(listener: TcpListener, secrets: &[Secret]) -> io::Result<Self> {
        let source = listener.local_addr()?.ip();
        Self::configure(listener, source, secrets).map_err(io::Error::other)
    }

    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it builds in seconds")]
    fn configure(listener: TcpListener, source: IpAddr, secrets: &[Secret]) -> Result<Self, Error> {
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let proofs = secrets.iter().map(Secret::proof).collect::<Result<_, _>>()?;
        let keys = Arc::new(Keys { proofs, algorithms: provider.signature_verification_algorithms });
        let mut server = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(keys.clone())
            .with_cert_resolver(keys.clone());
        server.send_tls13_tickets = 0;
        let connector = |proof: &Proof| {
            let mut client = ClientConfig::builder_with_provider(provider.clone())
                .with_protocol_versions(&[&TLS13])?
                .dangerous()
                .with_custom_certificate_verifier(keys.clone())
                .with_client_cert_resolver(Arc::new(AlwaysResolvesClientRawPublicKeys::new(proof.key.clone())));
            client.resumption = Resumption::disabled();
            Ok((proof.name.clone(), TlsConnector::from(Arc::new(client))))
        };
        let connectors = keys.proofs.iter().map(connector).collect::<Result<_, Error>>()?;
        Ok(Self { listener, source, acceptor: Arc::new(server).into(), connectors })
    }

    async fn connect(&self, address: &str) -> io::Result<TcpStream> {
        let mut outcome = Err(io::Error::new(ErrorKind::NotFound, "the name has no address"));
        for target in lookup_host(address).await? {
            let socket = if target.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            if target.is_ipv4() == self.source.is_ipv4() && !self.source.is_unspecified() {
                socket.bind(SocketAddr::new(self.source, 0))?;
            }
            socket.set_nodelay(true)?;
            outcome = socket.connect(target).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

impl Wire for TlsWire {
    fn dial<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        const UNKNOWN_SECRET: Error = Error::AlertReceived(AlertDescription::AccessDenied);
        Box::pin(async move {
            for (name, connector) in &self.connectors {
                match connector.connect(name.clone(), self.connect(address).await?).await {
                    Err(error) if error.get_ref().and_then(|cause| cause.downcast_ref()) == Some(&UNKNOWN_SECRET) => {}
                    outcome => return Ok(Box::new(outcome?) as _),
                }
            }
            Err(io::Error::new(ErrorKind::PermissionDenied, "it has another cluster secret"))
        })
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Handshake>> {
        Box::pin(async {
            let ((stream, _), acceptor) = (self.listener.accept().await?, self.acceptor.clone());
            let handshake: Handshake = Box::pin(async move {
                stream.set_nodelay(true)?;
                Ok(Box::new(acceptor.accept(stream).await?) as _)
            });
            Ok(handshake)
        })
    }
}

#[derive(Debug)]
struct Keys {
    proofs: Vec<Proof>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Keys {
    fn check(&self, offered: &CertificateDer<'_>) -> Result<(), Error> {
        let known = self.proofs.iter().any(|proof| proof.key.cert.first() == Some(offered));
        if known { Ok(()) } else { Err(CertificateError::ApplicationVerificationFailure.into()) }
    }
}

impl ResolvesServerCert for Keys {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let asked = hello.server_name()?;
        self.proofs.iter().find(|proof| proof.name.to_str() == asked).map(|proof| proof.key.clone())
    }

    fn only_raw_public_keys(&self) -> bool {
        true
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! check_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            key: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature_with_raw_key(message, &key.as_ref().into(), signature, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for Keys {
    fn verify_server_cert(
        &self,
        key: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(key).map(|()| ServerCertVerified::assertion())
    }

    check_signatures!();
}

impl ClientCertVerifier for Keys {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        key: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(key).map(|()| ClientCertVerified::assertion())
    }

    check_signatures!();
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn wire(secrets: &[&str]) -> TlsWire {
        let secrets: Vec<_> = secrets.iter().map(|secret| secret.parse().unwrap()).collect();
        TlsWire::new(TcpListener::bind("127.0.0.1:0").await.unwrap(), &secrets).unwrap()
    }

    /// What the caller is told, and whether the listener let it in.
    async fn meet(caller: &TlsWire, listener: &TlsWire, attempts: usize) -> (Result<(), String>, bool) {
        let address = listener.listener.local_addr().unwrap().to_string();
        let accept = async {
            let mut admitted = false;
            for _ in 0..attempts {
                admitted |= listener.accept().await.unwrap().await.is_ok();
            }
            admitted
        };
        let (dialled, admitted) = tokio::join!(caller.dial(&address), accept);
        (dialled.map(drop).map_err(|error| error.to_string()), admitted)
    }

    #[tokio::test]
    async fn nodes_meet_if_they_share_a_secret() {
        let (old, both, new) = (wire(&["old\n"]).await, wire(&["new", "old"]).await, wire(&["new"]).await);
        assert_eq!(meet(&old, &both, 1).await, (Ok(()), true));
        assert_eq!(meet(&both, &old, 2).await, (Ok(()), true));
        assert_eq!(meet(&both, &new, 1).await, (Ok(()), true));
        assert_eq!(meet(&old, &new, 1).await, (Err("it has another cluster secret".into()), false));
    }

    #[tokio::test]
    async fn the_name_of_a_key_proves_nothing() {
        let (node, mut stranger) = (wire(&["right"]).await, wire(&["wrong", "right"]).await);
        // It asks for the right key and accepts it, but signs with the wrong one.
        let (name, _) = stranger.connectors.pop().unwrap();
        stranger.connectors[0].0 = name;
        assert!(!meet(&stranger, &node, 1).await.1);
    }
}
