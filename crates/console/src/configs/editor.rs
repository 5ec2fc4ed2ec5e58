use maud::{Markup, html};
use rollcall_config::{Audience, ConfigKey, Format, Served};
use rollcall_registry::services::{DEFAULT_GROUP, ServiceKey};

use super::{audience_of, author, content, framed, key_of, may_write, md5, url, url_for, version};
use crate::reply::Outcome;
use crate::ui::{self, Dialog, Field, Page, Tone};
use crate::visit::Visit;

const FORMATS: [Format; 7] =
    [Format::Text, Format::Yaml, Format::Json, Format::Properties, Format::Toml, Format::Xml, Format::Html];

struct Editor<'a> {
    action: String,
    /// What a publish replaces.
    published: Option<&'a Served>,
    /// What the text starts as.
    start: Option<&'a Served>,
    fields: Markup,
    is_writable: bool,
}

pub(super) async fn blank(visit: &Visit) -> Outcome {
    let namespace = ServiceKey::namespace_or_default(visit.word("namespace"));
    let fields = html! {
        (Field::new("namespace", t!("Namespace", "命名空间")).value(namespace).required())
        (Field::new("group", t!("Group", "分组")).value(DEFAULT_GROUP).required())
        (Field::new("id", "Data ID".into()).required())
        (details(None))
    };
    let editor = Editor { action: "configs/review".into(), published: None, start: None, fields, is_writable: true };
    let page = Page::new(t!("New config", "新建配置"), editor.form());
    page.under(t!("Configs", "配置"), ui::url("configs", &[("namespace", namespace)])).with_editor().reply()
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let (key, audience) = (key_of(visit)?, audience_of(visit));
    let (published, main) = (version(visit, &key, &audience)?, version(visit, &key, &Audience::Main)?);
    let (published, is_writable) = (published.as_ref(), may_write(visit, &key));
    let fields = match published.map_or(&audience, |served| &served.version().audience) {
        Audience::Main => details(published),
        Audience::Beta(addresses) => {
            let hint = t!(
                "IP addresses, separated by commas. Only they get this content.",
                "多个 IP 用英文逗号分隔。只有这些客户端会收到此内容。"
            );
            html! { (Field::new("addresses", t!("Client addresses", "客户端地址")).value(addresses).required().hint(hint)) }
        }
        Audience::Tagged(_) => html! {},
    };
    let above = match (published, &audience) {
        (None, Audience::Main) => ui::callout(Tone::Warn, t!("This config does not exist now.", "该配置目前不存在。")),
        (None, _) => ui::callout(
            Tone::Note,
            t!(
                "Nothing is released here yet. The text starts as the main content.",
                "尚未发布。下面的文本来自正式内容。"
            ),
        ),
        (Some(_), Audience::Beta(_) | Audience::Tagged(_)) if is_writable => variant_buttons(&key, &audience),
        _ => html! {},
    };
    let start = published.or(main.as_ref());
    let editor = Editor { action: url_for("review", &key, &audience), published, start, fields, is_writable };
    framed(visit, &key, &url_for("content", &key, &audience), html! { (above) (editor.form()) })?.with_editor().reply()
}

fn variant_buttons(key: &ConfigKey, audience: &Audience) -> Markup {
    let withdraw = Dialog::confirm(
        t!("Withdraw", "停止发布"),
        t!("Withdraw this variant of {}?", "停止发布 {} 的这个版本？", key.data_id()),
        url_for("delete", key, audience),
        t!("Its clients go back to the main content.", "相关客户端将恢复使用正式内容。"),
    );
    let promote = ui::button(&t!("Release to everyone", "全量发布"), &url("review-promotion", key));
    html! { div.row { @if matches!(audience, Audience::Beta(_)) { (promote) } (withdraw) } }
}

fn details(main: Option<&Served>) -> Markup {
    let details = main.map(|main| main.config.details.clone()).unwrap_or_default();
    html! {
        (Field::new("description", t!("Description", "描述")).value(details.description.unwrap_or_default()))
        (Field::new("app", t!("Application", "所属应用")).value(details.app.unwrap_or_default()))
        (Field::new("tags", t!("Tags", "标签")).value(details.tags.unwrap_or_default()))
    }
}

impl Editor<'_> {
    fn form(&self) -> Markup {
        let format = self.start.map_or(Format::Yaml, |start| start.config.format).name();
        let formats = ui::options(FORMATS.map(|format| (format.name(), format.name())), format);
        let (published, base) = (self.published.map(|served| &served.version().published), md5(self.published));
        let conflict = t!(
            "Someone else has changed this config meanwhile. Your text is kept, and the review shows both.",
            "其他人在此期间修改了该配置。你的内容已保留，发布前的对比会显示双方的差异。"
        );
        html! {
            form.card id=(ui::row_id(published.map(|by| (by.epoch_ms, &base)))) data-keep method="post"
                action=(self.action) {
                input type="hidden" name="base" value=(base);
                fieldset.fields.padded disabled[!self.is_writable] {
                    (self.fields)
                    (ui::choice("format", &t!("Format", "格式"), formats))
                }
                div.editor {
                    pre.colours aria-hidden="true" {}
                    // A parser drops the first line break of a text area.
                    textarea name="content" required readonly[!self.is_writable] spellcheck="false" autocapitalize="off"
                        autocomplete="off" wrap="off" aria-label=(t!("Content", "配置内容")) { "\n" (content(self.start)) }
                    pre.lines aria-hidden="true" {}
                }
                div.stack.padded {
                    p.conflict.callout.warn hidden { (conflict) }
                    (ui::error_place())
                    div.row {
                        div.verdict aria-live="polite" {
                            @if let Some(by) = published {
                                small { (author(by)) " · " (ui::time(by.epoch_ms)) " · MD5 " (base) }
                            }
                        }
                        @if self.is_writable { button.primary { (t!("Review and publish", "对比并发布")) } }
                    }
                }
            }
        }
    }
}
