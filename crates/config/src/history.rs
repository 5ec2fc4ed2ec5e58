//! Each config's changes, numbered from 1. They are on disk only.

use std::sync::Arc;

use rollcall_access::{Action, Caller};
use rollcall_node::naming::Page;
use rollcall_store::{Key, Outcome, Record, Scan, StoreError, Table, Transaction};
use serde::{Deserialize, Serialize};

use crate::{Audience, Author, ConfigCentre, ConfigError, ConfigKey, Details, Format, Publication, Signature, Version};

/// How many changes of one config are kept, however young they are.
pub const MAX_HISTORY_ENTRIES: u64 = 1_000;
const EXPIRIES_PER_COMMIT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Created,
    Replaced,
    Removed,
}

/// An entry of the history. The order of its fields is part of the stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub number: u64,
    pub operation: Operation,
    pub made: Signature,
    pub format: Format,
    pub details: Details,
    /// What was created, or else what was replaced or removed. The format and details are those that it had.
    pub version: Version,
}

impl Record for Change {
    const TABLE: Table = Table::new("config-history");
}

impl ConfigCentre {
    /// How many changes are kept, and a page of them, newest first and without their content.
    pub async fn history(
        &self,
        caller: &Caller,
        key: &ConfigKey,
        page: Page,
    ) -> Result<(usize, Vec<Change>), ConfigError> {
        caller.require(Action::Read, key.resource())?;
        let oldest = self.first_change(Scan::prefix(key.stored()))?;
        let Some((oldest, newest)) = oldest.zip(self.newest_change(key)?) else { return Ok((0, Vec::new())) };
        // Entries go oldest first, so the numbers have no gaps.
        let (numbers, total) = page.of((oldest.number..=newest.number).rev());
        let mut changes = Vec::new();
        for number in numbers {
            if let Some(mut change) = self.load_change(key, number)? {
                change.version.content = Arc::default();
                changes.push(change);
            }
            // Each is read with its content, so a page can come to gigabytes.
            tokio::task::yield_now().await;
        }
        Ok((total, changes))
    }

    pub fn change(&self, caller: &Caller, key: &ConfigKey, number: u64) -> Result<Option<Change>, ConfigError> {
        caller.require(Action::Read, key.resource())?;
        Ok(self.load_change(key, number)?)
    }

    /// The newest change to the main content, which holds what was there before the present one.
    pub fn previous(&self, caller: &Caller, key: &ConfigKey) -> Result<Option<Change>, ConfigError> {
        caller.require(Action::Read, key.resource())?;
        let mut found = self.newest_change(key)?;
        while let Some(of_variant) = found.take_if(|change| change.version.audience != Audience::Main) {
            found = self.load_change(key, of_variant.number - 1)?;
        }
        Ok(found)
    }

    /// Goes back to how things were before a change: removes what it created, or publishes what it replaced or removed.
    /// That is a change like any other, and can itself be rolled back.
    pub async fn roll_back(
        self: &Arc<Self>,
        author: Author<'_>,
        key: &ConfigKey,
        number: u64,
    ) -> Result<(), ConfigError> {
        let change = self.change(author.caller, key, number)?.ok_or(ConfigError::NoSuchChange(number))?;
        let Version { audience, content, encrypted_data_key, .. } = change.version;
        if change.operation == Operation::Created {
            return self.remove(author, key, audience).await;
        }
        let Details { app, description, tags, usage, effect, schema } = change.details;
        let [app, description, tags, usage, effect, schema] =
            [app, description, tags, usage, effect, schema].map(|text| Some(text.unwrap_or_default()));
        let details = Details { app, description, tags, usage, effect, schema };
        let restored =
            Publication { audience, content, format: change.format, details, encrypted_data_key, expected_md5: None };
        self.publish(author, key, restored).await
    }

    /// Drops the changes made before `epoch_ms`. It reads those, and one more for each config.
    pub async fn forget_history_before(&self, epoch_ms: u64) -> Result<(), StoreError> {
        let mut rest = Some(Scan::all());
        while rest.is_some() {
            let (from, mut expired) = (rest.clone(), Vec::new());
            for _ in 0..EXPIRIES_PER_COMMIT {
                let Some(scan) = rest.take() else { break };
                let Some((key, entry)) = self.node.store().list::<Change>(&scan.limit(1))?.pop() else { break };
                if entry.record.made.epoch_ms < epoch_ms {
                    rest = Some(Scan::all().after(&key));
                    expired.push((key, entry.revision));
                } else {
                    rest = Some(Scan::all().after(Key::of(key.parts().iter().take(3)).number(u64::MAX)));
                }
            }
            let transaction = expired.iter().fold(Transaction::new(), |transaction, (key, revision)| {
                transaction.require(Change::TABLE, key, Some(*revision)).delete(Change::TABLE, key)
            });
            if expired.is_empty() {
                tokio::task::yield_now().await;
            } else if self.node.store().commit(transaction).await? == Outcome::Conflict {
                rest = from;
            }
        }
        Ok(())
    }

    pub(crate) fn newest_change(&self, key: &ConfigKey) -> Result<Option<Change>, StoreError> {
        self.first_change(Scan::prefix(key.stored()).descending())
    }

    fn first_change(&self, scan: Scan) -> Result<Option<Change>, StoreError> {
        Ok(self.node.store().list(&scan.limit(1))?.pop().map(|(_, entry)| entry.record))
    }

    fn load_change(&self, key: &ConfigKey, number: u64) -> Result<Option<Change>, StoreError> {
        Ok(self.node.store().load(&key.stored().number(number))?.map(|entry| entry.record))
    }
}
