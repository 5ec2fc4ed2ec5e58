//! The stored rows. Each is keyed by its name, and its shape is part of the stored format.

use std::collections::BTreeSet;

use rollcall_store::{Key, Record, Table};
use serde::{Deserialize, Serialize};

use crate::Permission;
use crate::admin_password::ADMIN;

pub(crate) type Roles = BTreeSet<String>;
pub(crate) type TokenDigest = [u8; 32];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct User {
    pub(crate) password: StoredPassword,
    pub(crate) roles: Roles,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredPassword {
    /// Argon2id, as a PHC string. For a user from another server it is bcrypt, or empty if that gave out none.
    pub(crate) hash: String,
    /// Random, and new with each password. Login tokens carry it, and so end with the password.
    pub(crate) stamp: u64,
}

impl Record for User {
    const TABLE: Table = Table::new("access.users");
}

/// Only a role with permissions has a row.
#[derive(Serialize, Deserialize)]
pub(crate) struct Role {
    pub(crate) permissions: BTreeSet<Permission>,
}

impl Record for Role {
    const TABLE: Table = Table::new("access.roles");
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ApiToken {
    pub(crate) digest: TokenDigest,
    pub(crate) roles: Roles,
    pub(crate) created_epoch_ms: u64,
    pub(crate) expires_epoch_ms: Option<u64>,
}

impl Record for ApiToken {
    const TABLE: Table = Table::new("access.api-tokens");
}

/// Made together with the first administrator, and so the mark of that.
#[derive(Serialize, Deserialize)]
pub(crate) struct SigningKey(pub(crate) [u8; 32]);

impl Record for SigningKey {
    const TABLE: Table = Table::new("access.signing-key");
}

/// Each change of accounts requires this row's revision and writes it last, so changes exclude each other across nodes.
/// Its table sorts behind the others, so it comes last from a snapshot too.
#[derive(Serialize, Deserialize)]
pub(crate) struct Version;

impl Record for Version {
    const TABLE: Table = Table::new("access.version");
}

/// Whether a row is one of those that a server makes by itself, when it first asks for credentials.
pub fn is_made_at_first_start(table: &str, key: &Key) -> bool {
    [SigningKey::TABLE.name(), Version::TABLE.name()].contains(&table)
        || (table == User::TABLE.name() && *key == Key::of([ADMIN]))
}

/// Whether these are the tables of a server that has made its first administrator.
pub fn has_first_admin<'a>(mut tables: impl Iterator<Item = &'a str>) -> bool {
    tables.any(|table| table == SigningKey::TABLE.name())
}

/// The key in the tables of one row.
pub(crate) fn only_row() -> Key {
    Key::of(["current"])
}

pub(crate) fn digest_of(token: &str) -> TokenDigest {
    let mut digest = TokenDigest::default();
    digest.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, token.as_bytes()).as_ref());
    digest
}
