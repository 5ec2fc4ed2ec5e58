use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use super::{ADMIN_HTTP, LOOKUP_HTTP, SERVICES, exchange, get, publish, status};
use crate::support::{Launch, Server, Web, envelope, eventually};

const NACOS: &str = "Nacos HTTP";
const PING: &str = "GET /ping HTTP/1.1\r\nHost: localhost\r\n\r\n";

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self) -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    /// As a Windows editor would save them.
    fn equip(&self, launch: &Launch) {
        let (cert, key) = self.issue();
        for (name, pem) in [("cert.pem", cert.pem()), ("key.pem", key.serialize_pem())] {
            fs::write(launch.path(name), format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap();
        }
    }

    /// `None` if the handshake fails. `signer` signs a client certificate.
    async fn connect(&self, server: &Server, port: &str, signer: Option<&Self>) -> Option<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let builder = ClientConfig::builder_with_provider(Arc::new(rollcall_net::crypto_provider()));
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let mut config = match signer.map(Self::issue) {
            Some((cert, key)) => builder
                .with_client_auth_cert(vec![cert.der().clone()], key.serialize_der().try_into().unwrap())
                .unwrap(),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        let socket = TcpStream::connect(server.address(port)).await.unwrap();
        TlsConnector::from(Arc::new(config)).connect("localhost".try_into().unwrap(), socket).await.ok()
    }

    async fn is_served(&self, server: &Server, signer: Option<&Self>) -> bool {
        let Some(mut stream) = self.connect(server, NACOS, signer).await else { return false };
        exchange(&mut stream, get(SERVICES)).await.starts_with("HTTP/1.1 200")
    }
}

fn with_tls(authority: &Authority, args: &[&str]) -> Launch {
    let launch = Launch::new(&["--tls-cert", "cert.pem", "--tls-key", "key.pem"]).args(args);
    authority.equip(&launch);
    launch
}

#[tokio::test]
async fn every_http_port_speaks_tls_and_plaintext_only_where_allowed() {
    let authority = Authority::new();
    let server = with_tls(&authority, &[]).start().await;
    assert!(authority.is_served(&server, None).await);
    for port in [LOOKUP_HTTP, ADMIN_HTTP] {
        assert!(exchange(&mut authority.connect(&server, port, None).await.unwrap(), PING).await.ends_with("OK"));
    }
    let refusal = exchange(&mut TcpStream::connect(server.address(NACOS)).await.unwrap(), get(SERVICES)).await;
    assert!(refusal.starts_with("HTTP/1.1 400") && refusal.contains("--allow-plaintext nacos"), "{refusal}");
    assert_eq!(status(&Web::new(server.address(LOOKUP_HTTP), ""), "GET", "/ping").await, 200);

    let server = with_tls(&authority, &["--allow-plaintext", "nacos,grpc"]).start().await;
    publish(&server.nacos(), "app", "x").await.ok();
    server.link().await;
    assert!(authority.is_served(&server, None).await);
    assert_eq!(status(&Web::new(server.address(LOOKUP_HTTP), ""), "GET", "/ping").await, 400);
}

#[tokio::test]
async fn grpc_over_tls_serves_sdks_and_not_web_pages() {
    let authority = Authority::new();
    let server = with_tls(&authority, &[]).start().await;
    let stream = authority.connect(&server, "Nacos gRPC", None).await.unwrap();
    assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
    let (mut sender, connection) = h2::client::handshake(stream).await.unwrap();
    tokio::spawn(connection);
    for (header, is_served) in [("user-agent", true), ("origin", false)] {
        let request = http::Request::post("https://localhost/Request/request").header(header, "https://other.test");
        let (response, mut up) = sender.send_request(request.body(()).unwrap(), false).unwrap();
        up.send_data(envelope("ServerCheckRequest", &HashMap::new(), "{}"), true).unwrap();
        assert_eq!(response.await.is_ok(), is_served);
    }
}

#[tokio::test]
async fn with_a_client_authority_only_its_certificates_get_through() {
    let (authority, clients) = (Authority::new(), Authority::new());
    let launch = with_tls(&authority, &["--tls-client-ca", "clients.pem"]);
    fs::write(launch.path("clients.pem"), clients.0.pem()).unwrap();
    let server = launch.start().await;
    for (signer, is_served) in [(Some(&clients), true), (Some(&authority), false), (None, false)] {
        assert_eq!(authority.is_served(&server, signer).await, is_served);
    }
}

#[tokio::test]
async fn a_new_certificate_is_taken_up_and_a_broken_one_is_not() {
    let (old, new) = (Authority::new(), Authority::new());
    let server = with_tls(&old, &[]).start().await;
    let mut kept = old.connect(&server, ADMIN_HTTP, None).await.unwrap();
    exchange(&mut kept, PING).await;
    fs::write(server.launch.path("cert.pem"), new.issue().0.pem()).unwrap();
    server.logged("the earlier ones stay in use").await;
    assert!(old.is_served(&server, None).await);
    new.equip(&server.launch);
    eventually(async || new.is_served(&server, None).await, |&served| served).await;
    assert!(exchange(&mut kept, PING).await.ends_with("OK"));
}

#[tokio::test]
async fn unusable_files_stop_the_start_and_are_named() {
    assert!(Launch::new(&["--tls-client-ca", "ca.pem"]).refusal().await.contains("both --tls-cert and --tls-key"));
    let launch = with_tls(&Authority::new(), &[]);
    fs::write(launch.path("key.pem"), KeyPair::generate().unwrap().serialize_pem()).unwrap();
    assert!(launch.refusal().await.contains("key.pem: it does not go with cert.pem"));
    fs::write(launch.path("cert.pem"), "").unwrap();
    assert!(launch.refusal().await.contains("cannot read cert.pem as a certificate"));
}

#[tokio::test]
async fn the_commands_trust_a_self_signed_certificate_that_is_named_and_no_other() {
    // As `openssl req -x509` makes it, marked as an authority.
    let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let (key, launch) = (KeyPair::generate().unwrap(), Launch::new(&["--tls-cert=cert.pem", "--tls-key=key.pem"]));
    fs::write(launch.path("cert.pem"), params.self_signed(&key).unwrap().pem()).unwrap();
    fs::write(launch.path("key.pem"), key.serialize_pem()).unwrap();
    fs::write(launch.path("other.pem"), Authority::new().0.pem()).unwrap();

    let server = launch.start().await;
    let cli = server.cli().with("ROLLCALL_SERVER", &format!("https://{}", server.address(ADMIN_HTTP)));
    let trusting = |file| cli.with("ROLLCALL_CA_CERT", launch.path(file).to_str().unwrap());
    trusting("cert.pem").must("services").await;
    trusting("other.pem").fails("services", 6, "certificate").await;
}
