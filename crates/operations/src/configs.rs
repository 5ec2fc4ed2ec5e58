use rollcall_access::Caller;
use rollcall_config::{Audience, ConfigKey, Details, Format, Publication, Reader, Served};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, ConfigName, Failure, Operations, Page, Paging, Search};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ConfigQuery {
    /// Empty for `public`.
    pub namespace: String,
    /// Empty for every group.
    pub group: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConfigSummary {
    #[serde(flatten)]
    pub name: ConfigName,
    pub format: String,
    pub description: Option<String>,
    pub bytes: usize,
    pub md5: String,
    pub published_epoch_ms: u64,
    pub published_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConfigContent {
    #[serde(flatten)]
    pub summary: ConfigSummary,
    pub content: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigDraft {
    pub content: String,
    /// `text`, `properties`, `xml`, `json`, `html`, `yaml` or `toml`. Without it the config keeps its format, and a new
    /// one takes that of its data id's extension.
    pub format: Option<String>,
    pub description: Option<String>,
    /// Refuses to replace a content with any other MD5.
    pub expected_md5: Option<String>,
}

impl ConfigSummary {
    fn of(key: &ConfigKey, main: &Served) -> Self {
        let version = main.version();
        Self {
            name: key.into(),
            format: main.config.format.name().into(),
            description: main.config.details.description.as_deref().map(Into::into),
            bytes: version.content.len(),
            md5: version.md5.to_string(),
            published_epoch_ms: version.published.epoch_ms,
            published_by: version.published.user.as_deref().map(Into::into),
        }
    }
}

fn known_format(name: &str) -> Result<Format, Failure> {
    let is_known = |format: &Format| *format != Format::Text || name.eq_ignore_ascii_case(Format::Text.name());
    let unknown = || Code::Invalid.because("the format is one of text, properties, xml, json, html, yaml and toml");
    Some(Format::named(name)).filter(is_known).ok_or_else(unknown)
}

impl Operations {
    /// Sorted by group and data id. `search` looks at the data id.
    pub async fn config_list(
        &self,
        caller: &Caller,
        ConfigQuery { namespace, group }: &ConfigQuery,
        search: &Search,
        paging: Paging,
    ) -> Result<Page<ConfigSummary>, Failure> {
        self.node().store().catch_up().await?;
        let found = self.configs.search(caller, &rollcall_config::Search { namespace, group, ..Default::default() })?;
        let page = paging.of(found.iter().filter(|(key, _)| search.finds(key.data_id())));
        Ok(page.map(|(key, main)| ConfigSummary::of(key, main)))
    }

    /// The main content, whatever beta or variants there are.
    pub async fn config(&self, caller: &Caller, key: &ConfigKey) -> Result<ConfigContent, Failure> {
        let main = self.configs.read_fresh(caller, key, Reader::default()).await?;
        let main = main.ok_or_else(|| Code::NotFound.because(format_args!("config {key} does not exist")))?;
        Ok(ConfigContent { summary: ConfigSummary::of(key, &main), content: main.version().content.to_string() })
    }

    pub async fn publish_config(&self, caller: &Caller, key: &ConfigKey, draft: ConfigDraft) -> Result<(), Failure> {
        let format = match draft.format {
            Some(name) => known_format(&name)?,
            None => {
                // The caller may be allowed to write it and not to read it, and learns nothing from this.
                let current = self.configs.read_fresh(&Caller::server(), key, Reader::default()).await;
                let by_extension =
                    || key.data_id().rsplit_once('.').map_or(Format::Text, |(_, end)| Format::named(end));
                current?.map_or_else(by_extension, |main| main.config.format)
            }
        };
        let publication = Publication {
            format,
            details: Details { description: draft.description.map(Into::into), ..Details::default() },
            expected_md5: draft.expected_md5.map(Into::into),
            ..Publication::of(draft.content)
        };
        Ok(self.configs.publish(caller.into(), key, publication).await?)
    }

    /// Removing what is not there succeeds.
    pub async fn remove_config(&self, caller: &Caller, key: &ConfigKey) -> Result<(), Failure> {
        Ok(self.configs.remove(caller.into(), key, Audience::Main).await?)
    }
}
