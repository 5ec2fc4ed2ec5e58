//! The rules of a change: what a publish or a removal makes of a config and its history.

use std::sync::Arc;

use compact_str::CompactString;
use rollcall_store::{Key, Record, Revision, Transaction};

use crate::history::{Change, MAX_HISTORY_ENTRIES, Operation};
use crate::{
    Audience, Config, ConfigError, ConfigKey, Details, Invalid, MAX_VARIANTS, Md5, Publication, Signature, Version,
};

#[derive(Debug)]
pub(crate) enum Edit {
    Publish(Box<Publication>, Md5),
    Remove(Audience),
}

impl Edit {
    pub(crate) fn publish(publication: Publication) -> Result<Self, Invalid> {
        publication.check()?;
        let md5 = Md5::of(&publication.content);
        Ok(Self::Publish(Box::new(publication), md5))
    }
}

/// Edits to one config that are not yet committed.
pub(crate) struct Draft {
    key: Key,
    /// The revision of the config that the edits were made to, if there was one.
    base: Option<Revision>,
    config: Config,
    changes: Vec<Change>,
}

impl Draft {
    pub(crate) fn of(key: &ConfigKey, config: &Config, revision: Revision) -> Self {
        let config = Config {
            created: config.created.clone(),
            details: config.details.clone(),
            versions: config.versions.clone(),
            encodings: Default::default(),
            ..*config
        };
        Self { key: key.stored(), base: Some(revision), config, changes: Vec::new() }
    }

    /// For a config that does not exist. Its history goes on after `changes`, where an earlier life left off.
    pub(crate) fn vacant(key: &ConfigKey, changes: u64) -> Self {
        Self { key: key.stored(), base: None, config: Config { changes, ..Config::default() }, changes: Vec::new() }
    }

    pub(crate) fn has_main_content(&self) -> bool {
        self.config.place_of(&Audience::Main).is_some()
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.changes.is_empty()
    }

    pub(crate) fn history_bytes(&self) -> usize {
        self.changes.iter().map(|change| change.version.content.len()).sum()
    }

    /// Says what was done in words for the journal, unless there was nothing to do. A refused edit changes nothing.
    pub(crate) fn apply(&mut self, edit: &Edit, by: &Signature) -> Result<Option<String>, ConfigError> {
        match edit {
            Edit::Publish(publication, md5) => {
                self.publish(publication, *md5, by)?;
                Ok(Some(format!("published {} with MD5 {md5}", publication.audience)))
            }
            Edit::Remove(audience) => Ok(self.config.place_of(audience).map(|place| {
                let removed = self.config.versions.remove(place);
                self.note(Operation::Removed, removed, by);
                format!("removed {audience}")
            })),
        }
    }

    fn publish(&mut self, publication: &Publication, md5: Md5, by: &Signature) -> Result<(), ConfigError> {
        let version = Version {
            audience: publication.audience.clone(),
            content: Arc::clone(&publication.content),
            md5,
            encrypted_data_key: publication.encrypted_data_key.clone(),
            published: by.clone(),
        };
        let is_main = publication.audience == Audience::Main;
        if let Some(place) = self.config.place_of(&publication.audience) {
            let current = &mut self.config.versions[place];
            if publication.expected_md5.as_ref().is_some_and(|expected| Md5::parse(expected) != Some(current.md5)) {
                return Err(ConfigError::Changed);
            }
            let replaced = std::mem::replace(current, version);
            self.note(Operation::Replaced, replaced, by);
            if is_main {
                self.describe(publication);
            }
            return Ok(());
        }

        let had_main = self.has_main_content();
        if !is_main && self.config.versions.len() - usize::from(had_main) >= MAX_VARIANTS {
            return Err(Invalid::TooManyVariants.into());
        }
        if is_main || self.config.versions.is_empty() {
            self.config.id = fastrand::u64(1..1 << 53);
            (self.config.created, self.config.details) = (by.clone(), Details::default());
            self.describe(publication);
        }
        self.config.versions.reserve_exact(1);
        self.config.versions.push(version.clone());
        self.note(Operation::Created, version, by);
        Ok(())
    }

    fn describe(&mut self, publication: &Publication) {
        let take = |kept: &mut Option<CompactString>, given: &Option<CompactString>| {
            if let Some(given) = given {
                *kept = Some(given).filter(|given| !given.trim().is_empty()).cloned();
            }
        };
        let (kept, given) = (&mut self.config.details, &publication.details);
        take(&mut kept.app, &given.app);
        take(&mut kept.description, &given.description);
        take(&mut kept.tags, &given.tags);
        take(&mut kept.usage, &given.usage);
        take(&mut kept.effect, &given.effect);
        take(&mut kept.schema, &given.schema);
        self.config.format = publication.format;
    }

    fn note(&mut self, operation: Operation, version: Version, by: &Signature) {
        self.config.changes += 1;
        let Config { changes: number, format, ref details, .. } = self.config;
        self.changes.push(Change { number, operation, made: by.clone(), format, details: details.clone(), version });
    }

    /// Adds the writes, on the condition that nobody else has changed the config meanwhile.
    pub(crate) fn write(self, transaction: Transaction) -> Transaction {
        let entry = |number| self.key.clone().number(number);
        let mut transaction = transaction.require(Config::TABLE, &self.key, self.base);
        if let (None, Some(first)) = (self.base, self.changes.first()) {
            // The config may have come and gone meanwhile.
            transaction = transaction.require(Change::TABLE, entry(first.number), None);
        }
        for change in &self.changes {
            transaction = transaction.save(&entry(change.number), change);
            if change.number > MAX_HISTORY_ENTRIES {
                transaction = transaction.delete(Change::TABLE, entry(change.number - MAX_HISTORY_ENTRIES));
            }
        }
        match (self.is_unchanged(), self.config.versions.is_empty()) {
            (true, _) => transaction,
            (false, true) => transaction.delete(Config::TABLE, &self.key),
            (false, false) => transaction.save(&self.key, &self.config),
        }
    }
}
