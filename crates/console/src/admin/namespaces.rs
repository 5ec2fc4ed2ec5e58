use maud::{Markup, html};
use rollcall_access::Resource;
use rollcall_config::Counts;
use rollcall_node::namespaces::Namespace;

use crate::reply::{Done, Outcome};
use crate::ui::{self, Dialog, Field, Page};
use crate::visit::Visit;

fn given(visit: &Visit) -> Namespace {
    let [id, name, description] = ["id", "name", "description"].map(|field| visit.word(field).to_owned());
    Namespace { id, name, description }
}

fn fields(name: &str, description: &str) -> Markup {
    html! {
        (Field::new("name", t!("Name", "名称")).value(name).required())
        (Field::new("description", t!("Description", "描述")).value(description))
    }
}

fn row(visit: &Visit, namespace: &Namespace, counts: &Counts) -> Markup {
    let Namespace { id, name, description } = namespace;
    let action = |path| ui::url(path, &[("id", id)]);
    let title = t!("Edit {name}", "编辑 {name}");
    let edit = Dialog::new(t!("Edit", "编辑"), title, action("namespaces/update"), fields(name, description)).saving();
    let delete = Dialog::confirm(
        t!("Delete", "删除"),
        t!("Delete the namespace {name}?", "删除命名空间 {name}？"),
        action("namespaces/delete"),
        t!(
            "Only its name and description go. Its services and configs stay.",
            "只会删除其名称和描述，其中的服务和配置仍然保留。"
        ),
    );
    let within = |path| ui::url(path, &[("namespace", id)]);
    html! {
        tr id=(ui::row_id(id)) {
            td { strong { (name) } small { (description) } }
            td { code { (id) } }
            td { a href=(within("services")) { (t!("Show", "查看")) } }
            td.number { a href=(within("configs")) { (ui::count(counts.get(&**id).unwrap_or(&0))) } }
            td { div.row { @if visit.may_write(Resource::Server) && !namespace.is_built_in() { (edit) (delete) } } }
        }
    }
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let (shown, total) = visit.page().of(visit.namespaces().list(&visit.caller)?);
    let counts = visit.configs().counts(&visit.caller);
    let rows = html! { @for namespace in &shown { (row(visit, namespace, &counts)) } };
    let hint = t!(
        "What clients are configured with. Left empty, it is a random UUID.",
        "客户端配置中使用的值。留空则随机生成 UUID。"
    );
    let fields = html! { (fields("", "")) (Field::new("id", "ID".into()).hint(hint)) };
    let create = Dialog::create(t!("New namespace", "新建命名空间"), "namespaces/create", fields);
    let table = ui::table(
        &t!("Name|ID|Services|#Configs|", "名称|ID|服务|#配置数|"),
        rows,
        &t!("No namespaces.", "没有命名空间。"),
    );
    let page = Page::new(t!("Namespaces", "命名空间"), ui::list(visit, table, total));
    page.actions(html! { @if visit.may_write(Resource::Server) { (create) } }).unhurried().reply()
}

pub(super) async fn create(visit: &Visit) -> Outcome {
    visit.namespaces().create(&visit.caller, given(visit)).await?;
    Done::created(visit.word("name")).reply()
}

pub(super) async fn update(visit: &Visit) -> Outcome {
    visit.namespaces().update(&visit.caller, given(visit)).await?;
    Done::saved().reply()
}

pub(super) async fn delete(visit: &Visit) -> Outcome {
    visit.namespaces().delete(&visit.caller, visit.get("id")).await?;
    Done::deleted(visit.get("id")).reply()
}
