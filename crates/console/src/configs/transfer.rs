//! Import and export, in the archives that Nacos reads and writes.

use http::header::CONTENT_DISPOSITION;
use http::{HeaderValue, StatusCode};
use maud::html;
use rollcall_config::Policy;
use rollcall_config::archive::{self, Layout};
use rollcall_net::respond;

use super::list;
use crate::reply::{Done, Outcome, Problem, Reply};
use crate::ui::{self, Dialog, Field};
use crate::visit::Visit;

const NAMES_SHOWN: usize = 100;

fn broken(error: impl std::fmt::Display) -> Problem {
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error)
}

pub(super) async fn export(visit: &Visit) -> Outcome {
    let configs = list::found(visit, visit.word("namespace"))?;
    let zipped = archive::in_turn(move || archive::write(Layout::Listing, &configs)).await.map_err(broken)?;
    let mut response = respond(StatusCode::OK, HeaderValue::from_static("application/zip"), zipped.map_err(broken)?);
    let disposition = format!("attachment; filename=\"configs-{}.zip\"", ui::encoded(visit.word("namespace")));
    response.headers_mut().insert(CONTENT_DISPOSITION, HeaderValue::try_from(disposition).map_err(broken)?);
    Ok(Reply::Raw(response))
}

pub(super) fn import_dialog(namespace: &str) -> Dialog {
    let policies = [
        ("skip", t!("Keep it, and import the others", "保留现有配置，导入其余配置")),
        ("overwrite", t!("Overwrite it", "覆盖现有配置")),
        ("abort", t!("Stop the import there", "在此处终止导入")),
    ];
    let label = t!("Zip archive from Rollcall or Nacos", "Rollcall 或 Nacos 导出的 zip 文件");
    let fields = html! {
        (Field::new("file", label).kind("file").required())
        (ui::choice("policy", &t!("If a config exists", "配置已存在时"), ui::options(policies, "skip")))
    };
    let title = t!("Import into {namespace}", "导入到 {namespace}");
    Dialog::new(t!("Import", "导入"), title, ui::url("configs/import", &[("namespace", namespace)]), fields)
}

pub(super) async fn import(visit: &Visit) -> Outcome {
    let (upload, namespace) = (visit.file.clone(), visit.word("namespace").to_owned());
    let unpacked = archive::in_turn(move || archive::read(&upload, &namespace)).await.map_err(broken)??;
    let policy = match visit.get("policy") {
        "overwrite" => Policy::Overwrite,
        "skip" => Policy::Skip,
        _ => Policy::Abort,
    };
    let report = visit.configs().import((&visit.caller).into(), unpacked.configs, policy).await?;
    let skipped = report.conflict.iter().chain(&report.skipped).map(|key| format!("{}/{}", key.group(), key.data_id()));
    let left_out =
        [(t!("Skipped", "已跳过"), skipped.collect()), (t!("Not recognised", "无法识别"), unpacked.unrecognised)];
    let body = html! {
        @for (label, names) in left_out.iter().filter(|(_, names)| !names.is_empty()) {
            h3 { (label) ": " (ui::count(names.len())) }
            (ui::chips(names.iter().take(NAMES_SHOWN)))
        }
    };
    Done::showing(ui::report(&t!("Configs imported: {}", "已导入 {} 个配置", ui::count(report.imported)), body)).reply()
}
