//! The two kinds of index.

use std::io;

use crate::{Config, ConfigKey, Details};
use compact_str::CompactString;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::ArchiveError;

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// The older one: an optional list of applications that, despite its name, is not YAML.
    Apps,
    /// The newer one: a YAML list of every config.
    Listing,
}

#[derive(Serialize, Deserialize)]
struct Listing {
    metadata: Vec<Listed>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listed {
    pub(super) group: CompactString,
    pub(super) data_id: CompactString,
    #[serde(rename = "type")]
    pub(super) format: CompactString,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) app_name: Option<CompactString>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) desc: Option<CompactString>,
    /// Later releases of Nacos write it, but 2.5 and 3.0 refuse a member that they do not know.
    #[serde(skip_serializing)]
    pub(super) config_tags: Option<CompactString>,
}

impl Listed {
    pub(super) fn of(key: &ConfigKey, config: &Config) -> Self {
        Self {
            group: key.group().into(),
            data_id: key.data_id().into(),
            format: config.format.name().into(),
            app_name: config.details.app.clone(),
            desc: config.details.description.clone(),
            config_tags: None,
        }
    }

    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.group, self.data_id)
    }

    pub(super) fn details(self) -> Details {
        Details { app: self.app_name, description: self.desc, tags: self.config_tags, ..Details::default() }
    }
}

impl Layout {
    pub(super) fn index_name(self) -> &'static str {
        match self {
            Self::Apps => ".meta.yml",
            Self::Listing => ".metadata.yml",
        }
    }

    fn fault(self, reason: impl ToString) -> ArchiveError {
        ArchiveError::Index { name: self.index_name(), reason: reason.to_string() }
    }

    pub(super) fn write(self, metadata: Vec<Listed>) -> io::Result<String> {
        match self {
            Self::Listing => {
                let one_line_each = serde_saphyr::ser_options! { prefer_block_scalars: false };
                serde_saphyr::to_string_with_options(&Listing { metadata }, one_line_each).map_err(io::Error::other)
            }
            Self::Apps => {
                let line = |listed: &Listed| {
                    let app = listed.app_name.as_ref()?.replace(['\r', '\n'], " ");
                    Some(format!("{}={app}\r\n", app_key(&listed.group, &listed.data_id)))
                };
                Ok(metadata.iter().filter_map(line).collect())
            }
        }
    }
}

pub(super) fn app_key(group: &str, data_id: &str) -> String {
    match data_id.rsplit_once('.') {
        Some((stem, extension)) => format!("{group}.{stem}~{extension}.app"),
        None => format!("{group}.{data_id}.app"),
    }
}

/// Application names by [`app_key`].
pub(super) fn read_apps(text: &str) -> Result<HashMap<&str, &str>, ArchiveError> {
    let lines = text.trim_start_matches('\u{feff}').split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    let pairs = lines.map(|line| match line.split_once('=') {
        Some((key, app)) => Ok((key.trim(), app.trim())),
        None => Err(Layout::Apps.fault(format!("the line '{line:.80}' has no '='"))),
    });
    pairs.collect()
}

pub(super) fn read_listing(text: &str) -> Result<Vec<Listed>, ArchiveError> {
    let briefly = serde_saphyr::options! { with_snippet: false };
    let listing: Listing =
        serde_saphyr::from_str_with_options(text, briefly).map_err(|error| Layout::Listing.fault(error))?;
    let is_incomplete =
        |listed: &Listed| [&listed.group, &listed.data_id, &listed.format].iter().any(|text| text.trim().is_empty());
    match listing.metadata.iter().position(is_incomplete) {
        Some(place) => Err(Layout::Listing.fault(format!("item {} has a blank group, dataId or type", place + 1))),
        None => Ok(listing.metadata),
    }
}
