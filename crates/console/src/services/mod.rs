//! The pages of services. Names go in the query, where any text is safe.

mod graph;
mod instance_actions;
mod instances;
mod list;
mod settings;
mod views;

use std::collections::BTreeMap;

pub(crate) use list::{health, name_cell};
use maud::{Markup, html};
use rollcall_node::naming::resource;
use rollcall_operations::ServiceName;
use rollcall_registry::services::{DEFAULT_GROUP, ServiceKey};

use crate::reply::Problem;
use crate::routes::Route;
use crate::ui::{self, Field, Page};
use crate::visit::Visit;

pub(crate) const ROUTES: &[Route] = &[
    Route::page("/services", |visit| Box::pin(list::page(visit))),
    Route::page("/services/instances", |visit| Box::pin(instances::page(visit))),
    Route::page("/services/subscribers", |visit| Box::pin(views::subscribers(visit))),
    Route::page("/services/timeline", |visit| Box::pin(views::why(visit))),
    Route::page("/services/graph", |visit| Box::pin(graph::page(visit))),
    Route::page("/services/settings", |visit| Box::pin(settings::page(visit))),
    Route::action("/services/create", |visit| Box::pin(settings::create(visit))),
    Route::action("/services/update", |visit| Box::pin(settings::update(visit))),
    Route::action("/services/probe", |visit| Box::pin(settings::set_probe(visit))),
    Route::action("/services/delete", |visit| Box::pin(settings::delete(visit))),
    Route::action("/services/register", |visit| Box::pin(instance_actions::register(visit))),
    Route::action("/services/instance/{verb}", |visit| Box::pin(instance_actions::perform(visit))),
];

fn key_of(visit: &Visit) -> Result<ServiceKey, Problem> {
    let group = Some(visit.word("group")).filter(|group| !group.is_empty()).unwrap_or(DEFAULT_GROUP);
    Ok(ServiceKey::new(visit.word("namespace"), group, visit.get("name"))?)
}

pub(crate) fn url(view: &str, ServiceName { namespace, group, service }: &ServiceName) -> String {
    ui::url(&format!("services/{view}"), &[("namespace", namespace), ("group", group), ("name", service)])
}

fn may_write(visit: &Visit, key: &ServiceKey) -> bool {
    visit.may_write(resource(key))
}

/// One of a service's views.
fn framed(key: &ServiceKey, view: &str, body: Markup) -> Page {
    let tabs = [
        (t!("Instances", "实例"), "instances"),
        (t!("Subscribers", "订阅者"), "subscribers"),
        (t!("Timeline", "时间线"), "timeline"),
        (t!("Dependencies", "依赖关系"), "graph"),
        (t!("Settings", "设置"), "settings"),
    ];
    let name = key.into();
    let tabs = ui::tabs(tabs.map(|(label, view)| (label, url(view, &name))), &url(view, &name));
    let page = Page::new(key.name(), html! { (tabs) (body) }).under(t!("Services", "服务"), "services");
    page.within("services", key.namespace(), key.group())
}

/// As JSON, in which any key and value comes back as it was.
fn metadata_field(label: String, metadata: &BTreeMap<String, String>) -> Field {
    let json = (!metadata.is_empty()).then(|| serde_json::to_string_pretty(metadata).unwrap_or_default());
    let hint =
        t!(r#"A JSON object of texts, such as {{"zone": "a"}}."#, r#"值为字符串的 JSON 对象，例如 {{"zone": "a"}}。"#);
    Field::new("metadata", label).kind("lines").value(json.unwrap_or_default()).hint(hint)
}

fn given_metadata(visit: &Visit) -> Result<BTreeMap<String, String>, Problem> {
    let json = Some(visit.word("metadata")).filter(|json| !json.is_empty()).unwrap_or("{}");
    serde_json::from_str(json).map_err(|error| Problem::invalid(t!("The metadata: {error}", "元数据有误：{error}")))
}
