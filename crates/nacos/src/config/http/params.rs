//! The parameters that config routes share, under each version's names.

use compact_str::{CompactString, ToCompactString};
use rollcall_config::{Author, ConfigKey, items};
use rollcall_node::naming::Page;
use serde::Serialize;

use crate::config::{TAG_HEADER, namespace};
use crate::http::{Api, Call, Outcome, rest_result};
use crate::refusal::Refusal;

impl Call<'_> {
    pub(super) fn says(&self, name: &str) -> bool {
        self.get(name).is_some_and(|word| word.eq_ignore_ascii_case("true"))
    }

    pub(super) fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// Empty for the default one. Each version's name for it is taken in the others too, since falling back to the
    /// default namespace would touch the wrong config.
    pub(super) fn config_namespace(&self) -> &str {
        let [own, other] = if self.api == Api::V1 { ["tenant", "namespaceId"] } else { ["namespaceId", "tenant"] };
        namespace(self.get(own).unwrap_or_else(|| self.text(other)))
    }

    pub(super) fn group_param(&self) -> &'static str {
        if self.api == Api::V3 { "groupName" } else { "group" }
    }

    pub(super) fn config_key(&self) -> Result<ConfigKey, Refusal> {
        let (data_id, group) = (self.required("dataId")?, self.required(self.group_param())?);
        Ok(ConfigKey::new(self.config_namespace(), group, data_id)?)
    }

    /// How this version writes a config's namespace.
    pub(super) fn tenant_of<'k>(&self, key: &'k ConfigKey) -> &'k str {
        if self.api == Api::V3 { key.namespace() } else { namespace(key.namespace()) }
    }

    /// Unlike naming, no version takes page 0 for the first.
    pub(super) fn config_page(&self, default_size: Option<i64>) -> Result<Page, Refusal> {
        let page = Some(self.page(default_size)?).filter(|page| page.number > 0 && page.size > 0);
        page.ok_or_else(|| Refusal::invalid("'pageNo' and 'pageSize' must be positive"))
    }

    pub(super) fn author(&self) -> Author<'_> {
        Author { claimed_user: self.get("src_user").or_else(|| self.get("srcUser")), ..(&self.caller).into() }
    }

    pub(super) fn config_ids(&self) -> Result<Vec<u64>, Refusal> {
        let lists = self.params.iter().filter(|(name, _)| *name == "ids");
        let ids = lists.flat_map(|(_, list)| items(list)).map(str::parse);
        ids.collect::<Result<_, _>>().map_err(|_| Refusal::invalid("'ids' must be numbers, separated by commas"))
    }

    /// The address by which a beta picks its clients. A proxy may name it, just as a gRPC client names its own:
    /// it grants nothing.
    pub(super) fn client_ip(&self) -> CompactString {
        let forwarded = self.request.header("x-forwarded-for").or_else(|| self.request.header("x-real-ip"));
        match forwarded.and_then(|list| items(list).next()) {
            Some(ip) => crate::clipped(ip),
            None => self.request.peer.ip().to_canonical().to_compact_string(),
        }
    }

    pub(super) fn client_tag(&self) -> &str {
        self.request.header(TAG_HEADER).unwrap_or_default().trim()
    }

    /// For the routes that v1 wraps in its own way.
    pub(super) fn wrapped(&self, data: &impl Serialize) -> Outcome {
        if self.api == Api::V1 { rest_result(data) } else { self.data(data) }
    }
}
