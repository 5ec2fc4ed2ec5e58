use foldhash::HashSet;
use rollcall_access::Action;

use crate::archive::MAX_UNPACKED_BYTES;
use crate::draft::Edit;
use crate::{Author, ConfigCentre, ConfigError, ConfigKey, Invalid, Publication};

/// What an import does at a config that exists already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// Imports the entries before it, and no others.
    #[default]
    Abort,
    Skip,
    Overwrite,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImportReport {
    pub imported: usize,
    pub skipped: Vec<ConfigKey>,
    /// The config that [`Policy::Abort`] stopped at.
    pub conflict: Option<ConfigKey>,
}

impl ConfigCentre {
    /// Checks every entry, and then writes them in one commit, so that no error or crash leaves half an import.
    pub async fn import(
        &self,
        author: Author<'_>,
        entries: Vec<(ConfigKey, Publication)>,
        policy: Policy,
    ) -> Result<ImportReport, ConfigError> {
        // A clone can name one large config any number of times.
        if entries.iter().map(|(_, publication)| publication.content.len()).sum::<usize>() > MAX_UNPACKED_BYTES {
            return Err(
                Invalid::TooLong { what: "sum of the contents", limit: MAX_UNPACKED_BYTES, unit: "bytes" }.into()
            );
        }
        let mut named = HashSet::default();
        let mut edits = Vec::with_capacity(entries.len());
        for (key, publication) in entries {
            author.caller.require(Action::Write, key.resource())?;
            let edit = if named.insert(key.clone()) { Edit::publish(publication) } else { Err(Invalid::Repeated) };
            match edit {
                Ok(edit) => edits.push((key, edit)),
                Err(cause) => return Err(ConfigError::InvalidEntry { key, cause }),
            }
            // Hashing a large archive takes a while.
            tokio::task::consume_budget().await;
        }

        let mut report = ImportReport::default();
        self.commit_together(author, &edits, |index, draft| {
            if index == 0 {
                report = ImportReport::default();
            }
            let (key, taken) = (&edits[index].0, draft.has_main_content());
            if report.conflict.is_some() || taken && policy == Policy::Skip {
                report.skipped.push(key.clone());
                return false;
            }
            if taken && policy == Policy::Abort {
                report.conflict = Some(key.clone());
                return false;
            }
            report.imported += 1;
            true
        })
        .await?;
        Ok(report)
    }
}
