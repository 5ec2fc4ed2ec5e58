//! How each product is started. This is all that the benchmark knows about any one of them.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::failure::{Failure, Result};
use crate::tls::{CERTIFICATE_FILE, KEY_FILE, Tls};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Product {
    Rollcall,
    RNacos,
    Nacos,
    Nsq,
}

impl Product {
    pub(crate) fn is_jvm(self) -> bool {
        self == Self::Nacos
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rollcall => "Rollcall",
            Self::RNacos => "r-nacos",
            Self::Nacos => "Nacos",
            Self::Nsq => "NSQ",
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub http: SocketAddr,
    pub grpc: SocketAddr,
    pub lookup_tcp: SocketAddr,
    pub lookup_http: SocketAddr,
    pub admin: SocketAddr,
    pub dns: SocketAddr,
}

impl Addresses {
    /// Rollcall keeps its default ports on a loopback address of its own. Nacos cannot bind all its ports to one
    /// address, so the peers have theirs shifted instead, staying below the kernel's ephemeral range.
    fn free(product: Product) -> Result<Self> {
        for _ in 0..100 {
            let (host, shift) = match product {
                Product::Rollcall => (Ipv4Addr::new(127, 99, fastrand::u8(..), fastrand::u8(1..255)), 0),
                _ => (Ipv4Addr::LOCALHOST, fastrand::u16(7_000..13_000)),
            };
            let at = |port: u16| SocketAddr::from((host, port + shift));
            // Besides the ports that are loaded: Nacos's two cluster ports and r-nacos's console.
            if [8848, 9848, 4160, 4161, 4171, 8600, 7848, 9849, 10848].iter().all(|&p| TcpListener::bind(at(p)).is_ok())
            {
                let (lookup_tcp, lookup_http, admin) = (at(4160), at(4161), at(4171));
                return Ok(Self { http: at(8848), grpc: at(9848), lookup_tcp, lookup_http, admin, dns: at(8600) });
            }
        }
        Err(Failure::Start("its ports are in use".into()))
    }
}

pub(crate) struct Launch {
    pub(super) product: Product,
    /// Of the one server, or of each node. A node's program has the same place as its addresses.
    pub(super) nodes: Vec<Addresses>,
    /// The working directory, which takes all the server's files.
    pub(super) directory: TempDir,
    pub(super) programs: Vec<Program>,
    pub(super) guard: Guard,
    pub(super) tls: Option<Tls>,
}

/// What Rollcall asks of its callers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guard {
    Open,
    Token,
    /// An nsqd has no credentials, so a row with NSQ nodes needs their address trusted.
    TokenOrTrust,
    /// TLS is for gRPC alone.
    TokenAndTls,
}

pub(super) struct Program {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(&'static str, String)>,
}

impl Launch {
    pub(crate) fn plan(product: Product, path: &Path, java: Option<&Path>) -> Result<Self> {
        let addresses = Addresses::free(product)?;
        let directory = TempDir::with_prefix("rollcall-bench-")?;
        let programs = match product {
            Product::Rollcall => vec![Program::new(path, &format!("--bind {} --data-dir data", addresses.http.ip()))],
            Product::RNacos => vec![rnacos(path, addresses)],
            Product::Nacos => vec![nacos(java.unwrap_or(Path::new("java")), path, addresses, directory.path())?],
            Product::Nsq => nsq(path, addresses),
        };
        Ok(Self { product, nodes: vec![addresses], directory, programs, guard: Guard::Open, tls: None })
    }

    /// Three nodes of Rollcall or r-nacos.
    pub(crate) fn plan_cluster(product: Product, path: &Path) -> Result<Self> {
        let nodes = (0..3).map(|_| Addresses::free(product)).collect::<Result<Vec<_>>>()?;
        let peers = Vec::from_iter(nodes.iter().map(|node| node.http.ip().to_string())).join(",");
        let program = |(number, node): (usize, &Addresses)| {
            if product == Product::Rollcall {
                let words = format!("--bind {} --data-dir data-{number} --peers {peers}", node.http.ip());
                let environment = vec![("ROLLCALL_CLUSTER_SECRET", "the secret of this benchmark".into())];
                return Program { environment, ..Program::new(path, &words) };
            }
            let mut program = rnacos(path, *node);
            program.environment.extend([
                ("RNACOS_DATA_DIR", format!("data-{number}")),
                ("RNACOS_RAFT_NODE_ID", number.to_string()),
                ("RNACOS_RAFT_NODE_ADDR", node.grpc.to_string()),
            ]);
            program.environment.extend((number > 1).then(|| ("RNACOS_RAFT_JOIN_ADDR", nodes[0].grpc.to_string())));
            program
        };
        let programs = (1..).zip(&nodes).map(program).collect();
        Ok(Self {
            product,
            nodes,
            directory: TempDir::with_prefix("rollcall-bench-")?,
            programs,
            guard: Guard::Open,
            tls: None,
        })
    }

    /// For one node of Rollcall.
    pub(crate) fn guarded(mut self, guard: Guard) -> Result<Self> {
        let mut settings = vec![("ROLLCALL_AUTH", "always"), ("ROLLCALL_ADMIN_PASSWORD", crate::token::PASSWORD)];
        match guard {
            Guard::Open => settings.clear(),
            Guard::Token => {}
            Guard::TokenOrTrust => settings.push(("ROLLCALL_TRUST", "127.0.0.0/8")),
            Guard::TokenAndTls => {
                self.tls = Some(Tls::issue(self.directory.path())?);
                settings.extend([("ROLLCALL_TLS_CERT", CERTIFICATE_FILE), ("ROLLCALL_TLS_KEY", KEY_FILE)]);
                settings.push(("ROLLCALL_ALLOW_PLAINTEXT", "nacos"));
            }
        }
        self.programs[0].environment.extend(settings.into_iter().map(|(name, value)| (name, value.into())));
        Ok(Self { guard, ..self })
    }
}

impl Program {
    fn new(path: &Path, words: &str) -> Self {
        Self { path: path.into(), arguments: words.split_whitespace().map(Into::into).collect(), environment: vec![] }
    }
}

fn rnacos(binary: &Path, addresses: Addresses) -> Program {
    let environment = vec![
        ("RUST_LOG", "error".into()),
        ("RUST_BACKTRACE", "0".into()),
        ("RNACOS_SDK_HOST", addresses.http.ip().to_string()),
        ("RNACOS_HTTP_PORT", addresses.http.port().to_string()),
        ("RNACOS_DATA_DIR", "data".into()),
        ("RNACOS_ENABLE_METRICS", "false".into()),
        ("RNACOS_NAMING_INSTANCE_METADATA_PERSISTENCE_ENABLE", "false".into()),
    ];
    Program { environment, ..Program::new(binary, "") }
}

/// The heap is laid out as in Nacos's own start script for production.
fn nacos(java: &Path, jar: &Path, addresses: Addresses, home: &Path) -> Result<Program> {
    fs::write(home.join("logback.xml"), r#"<configuration><root level="OFF"/></configuration>"#)?;
    let (host, port) = (addresses.http.ip(), addresses.http.port());
    let mut program = Program::new(
        java,
        &format!(
            "-Xms2g -Xmx2g -Xmn1g -XX:ActiveProcessorCount=1 -XX:-UsePerfData
            --add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.lang.reflect=ALL-UNNAMED
            --add-opens=java.base/java.util=ALL-UNNAMED -Djava.net.preferIPv4Stack=true
            -Dnacos.standalone=true -Dnacos.inetutils.ip-address={host} -Dserver.address={host} -Dserver.port={port}
            -Dlogging.config=logback.xml -Dnacos.logging.default.config.enabled=false
            -Dserver.tomcat.accesslog.enabled=false"
        ),
    );
    for property in ["nacos.home", "user.home", "java.io.tmpdir"] {
        program.arguments.push(format!("-D{property}={}", home.display()).into());
    }
    program.arguments.extend(["-jar".into(), jar.into()]);
    Ok(program)
}

fn nsq(directory: &Path, addresses: Addresses) -> Vec<Program> {
    let Addresses { lookup_tcp, lookup_http, admin, .. } = addresses;
    let lookupd = format!(
        "-log-level fatal -tcp-address {lookup_tcp} -http-address {lookup_http} -broadcast-address {}",
        lookup_http.ip()
    );
    let admin = format!("-log-level fatal -http-address {admin} -lookupd-http-address {lookup_http}");
    vec![Program::new(&directory.join("nsqlookupd"), &lookupd), Program::new(&directory.join("nsqadmin"), &admin)]
}
