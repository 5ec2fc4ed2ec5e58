//! The rows of the table, with their targets. `bench/README.md` describes each load.

mod cluster;
mod commands;
mod config;
mod console;
mod endurance;
mod footprint;
mod guarded;
mod nsq;
mod pushes;
mod requests;
mod routes;
mod scale;
mod transfers;
mod wear;

use std::collections::BTreeSet;
use std::ops::Range;

use futures_util::future::LocalBoxFuture;

use crate::failure::Result;
use crate::figure::Target::{Nothing, Times, TimesThan, Under, Within};
use crate::figure::Unit::{Count, Kibibytes, Mebibytes, Micros, Millis, Minutes, NanosPerByte, PerSecond, Percent};
use crate::figure::{Figure, Target, Unit};
use crate::server::Product;
use crate::trial::{Runs, Trial};

type Load = for<'a> fn(&'a mut Trial<'_>) -> LocalBoxFuture<'a, Result<Runs>>;

pub(crate) struct Row {
    /// The part before the first dash is the row's group.
    pub name: &'static str,
    figures: &'static [Figure],
    pub load: Load,
    peers: &'static [Product],
    pub jvm: Jvm,
    /// All runs are made on one server, because starting or filling it takes long. The load may make fewer.
    pub has_one_server: bool,
}

/// What a row needs of a JVM. Rows are run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Jvm {
    /// A new one for each run.
    Cold,
    Warm,
    /// The row leaves so much behind that it would disturb any later one.
    WarmAndLast,
}

/// How many services a reading row has, and how many instances each of them.
#[derive(Clone, Copy)]
struct Shape {
    services: usize,
    instances: usize,
}

const SMALL: Shape = Shape { services: 1_000, instances: 10 };
const LARGE: Shape = Shape { services: 50, instances: 200 };
const KIB: usize = 1024;

/// What an operation may cost at scale, in times its usual cost.
const SCALES: Target = Within(1.5);

const NACOS: &[Product] = &[Product::RNacos, Product::Nacos];
const NSQ: &[Product] = &[Product::Nsq];

/// `row!(name, peers, load(arguments after the trial), [(title, unit, target), ...])`
macro_rules! row {
    ($name:literal, $peers:expr, $module:ident::$load:ident($($argument:expr),*), [$($figure:tt),+ $(,)?]) => {
        Row {
            name: $name,
            figures: &[$(const { figure $figure }),+],
            load: |trial| Box::pin($module::$load(trial, $($argument),*)),
            peers: $peers,
            jvm: Jvm::Warm,
            has_one_server: false,
        }
    };
}

const fn figure(title: &'static str, unit: Unit, target: Target) -> Figure {
    Figure { title, unit, target }
}

#[rustfmt::skip]
pub(crate) static ROWS: &[Row] = &[
    row!("grpc-register", NACOS, requests::grpc_register(), [("gRPC register, CPU", Micros, Times(2.3))]),
    row!("grpc-query-small", NACOS, requests::grpc_query(SMALL), [("gRPC query, small, CPU", Micros, Times(2.2))]),
    row!("grpc-query-large", NACOS, requests::grpc_query(LARGE), [("gRPC query, large, CPU", Micros, Times(3.5))]),
    row!("grpc-mixed", NACOS, requests::grpc_mixed(LARGE), [("gRPC query, large, 10% writes, CPU", Micros, Nothing)]),
    row!("grpc-push", NACOS, pushes::single(), [("gRPC push, p99", Millis, Times(200.0))]),
    row!("grpc-fan-out", NACOS, pushes::fan_out(), [
        ("gRPC fan-out, time to the last", Millis, Times(8.0)),
        ("gRPC fan-out, CPU per change", Millis, Times(2.0)),
    ]),
    row!("grpc-fan-out-gzip", &[], pushes::fan_out_with_gzip(), [
        ("gRPC fan-out accepting gzip, time to the last", Millis, Nothing),
        ("The same: CPU per change", Millis, Nothing),
        ("The same: size of a push", Kibibytes, Nothing),
    ]),
    row!("grpc-storm", NACOS, pushes::storm(), [
        ("gRPC storm, time to the last", Millis, TimesThan(4.0, Product::Nacos)),
        ("gRPC storm, CPU", Millis, Times(1.0)),
        ("gRPC storm, peak RSS", Mebibytes, Times(4.0)),
    ]),
    Row { jvm: Jvm::WarmAndLast, ..row!("grpc-hold", NACOS, footprint::hold(), [
        ("gRPC hold, RSS", Mebibytes, Times(3.0)),
        ("gRPC hold, idle CPU", Percent, Times(1.5)),
    ]) },
    row!("http-register", NACOS, requests::http_register(), [("HTTP register, CPU", Micros, Times(3.5))]),
    row!("http-heartbeat", NACOS, requests::heartbeat(), [("HTTP heartbeat, CPU", Micros, Times(3.5))]),
    row!("http-list-small", NACOS, requests::http_list(SMALL), [("HTTP list, small, CPU", Micros, Times(3.0))]),
    row!("http-list-large", NACOS, requests::http_list(LARGE), [("HTTP list, large, CPU", Micros, Times(9.0))]),
    row!("http-mixed", NACOS, requests::http_mixed(SMALL), [("HTTP list, small, 10% writes, CPU", Micros, Nothing)]),
    row!("config-grpc-small", NACOS, config::grpc_read(KIB), [("Config read, gRPC, 1 KiB, CPU", Micros, Times(2.0))]),
    row!("config-grpc-large", NACOS, config::grpc_read(100 * KIB), [
        ("Config read, gRPC, 100 KiB, CPU", Micros, Times(3.5)),
    ]),
    row!("config-http-small", NACOS, config::http_read(KIB), [("Config read, HTTP, 1 KiB, CPU", Micros, Times(2.7))]),
    row!("config-http-large", NACOS, config::http_read(100 * KIB), [
        ("Config read, HTTP, 100 KiB, CPU", Micros, Times(2.0)),
    ]),
    row!("config-publish", NACOS, config::publish(KIB), [("Config publish, rate", PerSecond, Times(1.5))]),
    row!("config-notice", NACOS, config::notice(KIB), [
        ("Config notice, time to the last", Millis, Times(1.0)),
        ("Config notice, CPU per change", Millis, Times(2.0)),
    ]),
    row!("cluster-push", &[Product::RNacos], cluster::push(), [("Cluster push, p99", Millis, Times(200.0))])
        .on_one_server(),
    row!("cluster-register", &[Product::RNacos], cluster::register(), [("Cluster register, CPU", Micros, Times(4.0))]),
    row!("cluster-requests", &[Product::RNacos], cluster::requests(), [
        ("Cluster query, small, CPU", Micros, Nothing),
        ("Cluster config read, 1 KiB, CPU", Micros, Nothing),
        ("Cluster config publish, rate", PerSecond, Nothing),
    ]).on_one_server(),
    Row { jvm: Jvm::Cold, ..row!("start-empty", NACOS, footprint::start(), [
        ("Idle, RSS", Mebibytes, Times(1.0)),
        ("Start", Millis, Under(0.1)),
    ]) },
    row!("nsq-lookup", NSQ, nsq::lookup(nsq::LARGE), [("NSQ lookup, CPU", Micros, Times(20.0))]),
    row!("nsq-lookup-small", NSQ, nsq::lookup(nsq::SMALL), [("NSQ lookup, small, CPU", Micros, Times(2.0))]),
    row!("nsq-nodes", NSQ, nsq::nodes(), [("NSQ nodes, CPU", Millis, Times(500.0))]),
    row!("nsq-register", NSQ, nsq::register(), [("NSQ register, CPU", Micros, Times(1.7))]),
    row!("nsq-admin", NSQ, nsq::admin(), [("NSQ admin, time to a topic's view", Millis, Times(2.0))]),
    row!("start-checkpoint", &[], footprint::restart(), [("Start with 100,000 instances", Millis, Under(1.0))]),
    row!("console-pages", &[], console::pages(), [("Slowest page of the console", Millis, Under(0.1))]).on_one_server(),
    row!("commands-each", &[], commands::each(), [
        ("Slowest command that lists all services or clients", Millis, Under(0.5)),
        ("Slowest other command", Millis, Under(0.1)),
    ]).on_one_server(),
    row!("commands-transfer", &[], transfers::each(), [
        ("Slowest of doctor, backup and restore", Millis, Under(1.0)),
        ("Migrate, with 1,000 configs", Millis, Under(10.0)),
    ]).on_one_server(),
    row!("guarded-token", &[], guarded::token(), [
        ("With a token against without: gRPC query, small, CPU", Micros, Within(1.2)),
        ("The same: HTTP list, small, CPU", Micros, Within(1.2)),
    ]),
    row!("guarded-reconnect", &[], guarded::reconnect(), [
        ("5,000 clients return with tokens and TLS: time", Millis, Nothing),
        ("The same: CPU", Millis, Nothing),
    ]).on_one_server(),
    row!("routes", &[], routes::each(), [
        ("Slowest route: Nacos naming", Millis, Under(0.1)),
        ("Slowest route: gRPC", Millis, Under(0.1)),
        ("Slowest route: Nacos config", Millis, Under(0.1)),
        ("Slowest route: Nacos namespaces, members and connections", Millis, Under(0.1)),
        ("Slowest route: Nacos accounts", Millis, Under(0.1)),
        ("Slowest route: nsqlookupd", Millis, Under(0.1)),
        ("Slowest route: nsqadmin", Millis, Under(0.1)),
        ("Slowest route: native API and metrics", Millis, Under(0.1)),
        ("Slowest route: DNS", Millis, Under(0.1)),
        ("Slowest route that answers with a whole registry", Millis, Under(1.0)),
    ]).on_one_server(),
    row!("scale-million", &[], scale::million(), [
        ("1,000,000 instances against 100,000: register, CPU", Micros, SCALES),
        ("The same: query, CPU", Micros, SCALES),
        ("The same: RSS", Mebibytes, Nothing),
        ("The same: start from the checkpoint", Millis, Under(10.0)),
    ]).on_one_server(),
    row!("scale-service", &[], scale::service(), [
        ("A service of 10,000 against 200: register, CPU", Micros, SCALES),
        ("The same: gRPC query, CPU", NanosPerByte, SCALES),
        ("The same: HTTP list, CPU", NanosPerByte, SCALES),
        ("The same: a change and a query, CPU", NanosPerByte, SCALES),
        ("The same: push to 50 subscribers, CPU", NanosPerByte, SCALES),
        ("The same: RSS", Mebibytes, Nothing),
    ]),
    row!("scale-client", &[], scale::client(), [
        ("A client with 10,000 services against 20: register, CPU", Micros, SCALES),
        ("The same: subscribe, CPU", Micros, SCALES),
        ("The same: close and push, CPU per service", Micros, SCALES),
        ("The same: RSS", Mebibytes, Nothing),
    ]),
    row!("scale-crowd", &[], scale::crowd(), [
        ("15,000 connections at once against 1,500: CPU for each", Micros, SCALES),
        ("The same: time until all are registered", Millis, Nothing),
        ("The same: RSS", Mebibytes, Nothing),
    ]),
    row!("endurance", &[], endurance::run(), [
        ("Endurance, length", Minutes, Nothing),
        ("Endurance, last third against middle third: RSS", Mebibytes, Within(1.05)),
        ("The same: data directory", Mebibytes, Within(1.1)),
        ("The same: open descriptors", Count, Within(1.05)),
        ("Endurance, RSS after the peak against before", Mebibytes, Within(1.5)),
        ("Endurance, RSS at the peak", Mebibytes, Nothing),
    ]).on_one_server(),
];

impl Row {
    const fn on_one_server(self) -> Self {
        Self { has_one_server: true, ..self }
    }

    /// Each figure, and where its values are in a run.
    pub(crate) fn columns(&self) -> impl Iterator<Item = (&'static Figure, Range<usize>)> {
        self.figures.iter().scan(0, |end, figure| {
            *end += figure.width();
            Some((figure, *end - figure.width()..*end))
        })
    }

    pub(crate) fn applies_to(&self, product: Product) -> bool {
        product == Product::Rollcall || self.peers.contains(&product)
    }

    pub(crate) fn is_clustered(&self) -> bool {
        self.group() == "cluster"
    }

    fn group(&self) -> &'static str {
        self.name.split('-').next().unwrap_or_default()
    }
}

/// The names of all groups, then of all rows.
pub(crate) fn selectors() -> Vec<&'static str> {
    let groups: BTreeSet<_> = ROWS.iter().map(Row::group).collect();
    groups.iter().copied().chain(ROWS.iter().map(|row| row.name).filter(|name| !groups.contains(name))).collect()
}

/// The rows that are named or in a named group; if nothing is named, all but the one that takes half an hour.
pub(crate) fn select(names: &[String]) -> Vec<&'static Row> {
    let is_wanted = |row: &&Row| match names {
        [] => row.name != "endurance",
        _ => names.iter().any(|name| name == row.name || name == row.group()),
    };
    ROWS.iter().filter(is_wanted).collect()
}
