//! The flags of nsqlookupd and nsqadmin, and what each means here.

use std::ffi::OsStr;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Program {
    Lookupd,
    Admin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// The setting of `serve` with the same name.
    Same,
    /// The same, but an empty value is not the same as none.
    SameEvenIfEmpty,
    /// The setting of `serve` with this name.
    Renamed(&'static str),
    /// An address and port, for this port setting of `serve`, with the original's default port.
    Listener(&'static str, u16),
    LogLevel,
    None {
        takes_value: bool,
    },
}

const COMMON: &[(&str, Meaning)] = &[
    ("log-level", Meaning::LogLevel),
    ("log-prefix", Meaning::None { takes_value: true }),
    ("verbose", Meaning::None { takes_value: false }),
];

const LOOKUPD: &[(&str, Meaning)] = &[
    ("tcp-address", Meaning::Listener("lookup-tcp-port", 4160)),
    ("http-address", Meaning::Listener("lookup-http-port", 4161)),
    ("broadcast-address", Meaning::Renamed("advertise")),
    ("inactive-producer-timeout", Meaning::Same),
    ("tombstone-lifetime", Meaning::Same),
];

const ADMIN: &[(&str, Meaning)] = &[
    ("http-address", Meaning::Listener("admin-port", 4171)),
    ("base-path", Meaning::Same),
    ("lookupd-http-address", Meaning::Same),
    ("nsqd-http-address", Meaning::Same),
    ("admin-user", Meaning::SameEvenIfEmpty),
    ("acl-http-header", Meaning::Same),
    ("allow-config-from-cidr", Meaning::SameEvenIfEmpty),
    ("notification-http-endpoint", Meaning::Same),
    ("http-client-connect-timeout", Meaning::Same),
    ("http-client-request-timeout", Meaning::Same),
    ("http-client-tls-root-ca-file", Meaning::Same),
    ("http-client-tls-cert", Meaning::Same),
    ("http-client-tls-key", Meaning::Same),
    ("http-client-tls-insecure-skip-verify", Meaning::Same),
    ("graphite-url", Meaning::Same),
    ("proxy-graphite", Meaning::Same),
    ("statsd-prefix", Meaning::SameEvenIfEmpty),
    ("statsd-interval", Meaning::Same),
    ("statsd-counter-format", Meaning::SameEvenIfEmpty),
    ("statsd-gauge-format", Meaning::SameEvenIfEmpty),
    ("dev-static-dir", Meaning::None { takes_value: true }),
];

impl Program {
    pub(crate) const ALL: [Self; 2] = [Self::Lookupd, Self::Admin];

    /// The program that a command, or the path of a link to this binary, is named after.
    pub(crate) fn named(word: &OsStr) -> Option<Self> {
        Self::ALL.into_iter().find(|program| Path::new(word).ends_with(program.name()))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Lookupd => "nsqlookupd",
            Self::Admin => "nsqadmin",
        }
    }

    pub(super) fn flags(self) -> impl Iterator<Item = (&'static str, Meaning)> {
        let own = match self {
            Self::Lookupd => LOOKUPD,
            Self::Admin => ADMIN,
        };
        own.iter().chain(COMMON).copied()
    }
}

/// The flag that a key of the file stands for.
pub(super) fn flag_of_key(key: &str) -> String {
    match key.to_lowercase().replace('_', "-").as_str() {
        "nsqlookupd-http-addresses" => "lookupd-http-address",
        "nsqd-http-addresses" => "nsqd-http-address",
        "admin-users" => "admin-user",
        flag => flag,
    }
    .to_owned()
}
