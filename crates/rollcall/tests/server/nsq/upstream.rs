//! Calls to nsqd: TLS, and answers that are not what nsqd sends.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rollcall_net::crypto_provider;
use serde_json::{Value, json};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::server::danger::ClientCertVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use super::mock::{Mock, reply, stats};
use super::{admin, get};
use crate::support::{Launch, Server};

/// Writes `ca.pem`, `cert.pem` and `key.pem`, and returns a server side that demands a certificate of that authority.
fn mutual_tls(launch: &Launch) -> TlsAcceptor {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let cert = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    for (name, pem) in [("ca.pem", authority.pem()), ("cert.pem", cert.pem()), ("key.pem", key.serialize_pem())] {
        std::fs::write(launch.path(name), pem).unwrap();
    }
    let mut roots = RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    acceptor(
        WebPkiClientVerifier::builder_with_provider(roots.into(), crypto_provider().into()).build().unwrap(),
        &cert,
        &key,
    )
}

fn acceptor(clients: Arc<dyn ClientCertVerifier>, cert: &Certificate, key: &KeyPair) -> TlsAcceptor {
    let config =
        ServerConfig::builder_with_provider(crypto_provider().into()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_client_cert_verifier(clients);
    let config = config.with_single_cert(vec![cert.der().clone()], key.serialize_der().try_into().unwrap());
    Arc::new(config.unwrap()).into()
}

/// Its plain port, which only refers to the other, and its TLS port.
async fn nsqd_requiring(tls: TlsAcceptor) -> (Mock, Mock) {
    let secure = Mock::start_with(Some(tls), |_| reply(200, &stats(7, &[]))).await;
    let refusal = json!({"message": "TLS_REQUIRED", "https_port": secure.address.port()});
    (Mock::start(move |_| reply(403, &refusal)).await, secure)
}

#[tokio::test]
async fn an_nsqd_that_requires_tls_is_called_again_with_it() {
    let launch = Launch::new(&[]);
    let (plain, _secure) = nsqd_requiring(mutual_tls(&launch)).await;
    let (identity, trust) =
        (["--http-client-tls-cert=cert.pem", "--http-client-tls-key=key.pem"], "--http-client-tls-root-ca-file=ca.pem");
    let attempts = [
        (vec![trust, identity[0], identity[1]], json!(7)),
        (vec!["--http-client-tls-insecure-skip-verify", identity[0], identity[1]], json!(7)),
        (identity.to_vec(), Value::Null),
        (vec![trust], Value::Null),
    ];
    for (args, depth) in attempts {
        let mut server = launch.clone().args(&args).start().await;
        let _wire = plain.register(&server, "a", &["t"]).await;
        let view = admin(&server).ask("GET", "/api/topics/t", &[]).await;
        assert_eq!((view.status, &view.json()["depth"]), (if depth.is_null() { 502 } else { 200 }, &depth), "{args:?}");
        server.end(rustix::process::Signal::KILL).await;
    }

    let refusal = async |args: &[&str]| launch.clone().args(args).refusal().await;
    assert!(refusal(&identity[..1]).await.contains("must be given together"));
    assert!(refusal(&["--http-client-tls-root-ca-file=key.pem"]).await.contains("cannot read key.pem"));
    assert!(refusal(&["--http-client-tls-cert=ca.pem", identity[1]]).await.contains("cannot use key.pem"));
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_if_it_is_named_current_and_for_that_host() {
    let cases = [("127.0.0.1", 4000, true, 200), ("127.0.0.2", 4000, true, 502), ("127.0.0.1", 2000, true, 502)];
    for (host, last_year, named, status) in cases.into_iter().chain([("127.0.0.1", 4000, false, 502)]) {
        let mut params = CertificateParams::new([host.to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let [(cert, key), (other, _)] =
            [(); 2].map(|()| KeyPair::generate().unwrap()).map(|key| (params.self_signed(&key).unwrap(), key));
        let launch = Launch::new(&["--http-client-tls-root-ca-file=ca.pem"]);
        std::fs::write(launch.path("ca.pem"), if named { cert.pem() } else { other.pem() }).unwrap();
        let (plain, _secure) = nsqd_requiring(acceptor(WebPkiClientVerifier::no_client_auth(), &cert, &key)).await;
        let server = launch.start().await;
        let _wire = plain.register(&server, "a", &["t"]).await;
        assert_eq!(admin(&server).ask("GET", "/api/topics/t", &[]).await.status, status, "{host} {last_year} {named}");
    }
}

#[tokio::test]
async fn a_bad_answer_costs_only_its_own_node() {
    let server = Server::start(&["--http-client-request-timeout", "1m"]).await;
    let elsewhere = Mock::always(stats(100, &[])).await;
    let redirect = Response::builder().status(302).header("location", format!("http://{}/stats", elsewhere.address));
    let odd = json!({"topics": [{"topic_name": "t", "depth": 5, "channels": [{"e2e_processing_latency": null}]}]});
    let answers = [
        (reply(200, &odd), None),
        (redirect.body(Bytes::new()).unwrap(), Some("answered 302 Found")),
        (Response::new("{\"topics\": [".into()), Some("the answer is not what NSQ sends")),
        (Response::new(vec![b' '; (64 << 20) + 1].into()), Some("the answer is larger than 64 MiB")),
    ];
    let mut nodes = Vec::new();
    for (answer, complaint) in answers {
        let node = Mock::start(move |_| answer.clone()).await;
        nodes.push((node.register(&server, "a", &["t"]).await, node, complaint));
    }
    let view = get(&admin(&server), "/api/topics/t").await;
    assert_eq!((&view["depth"], elsewhere.calls().len()), (&json!(5), 0));
    for (_, node, complaint) in nodes {
        let named = format!("{}: {}", node.address, complaint.unwrap_or_default());
        assert_eq!(view["message"].as_str().unwrap().contains(&named), complaint.is_some(), "{}", view["message"]);
    }
}
