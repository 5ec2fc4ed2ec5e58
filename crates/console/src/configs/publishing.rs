//! Nothing is published unseen: a review shows the diff, and the publish holds only if what it showed still stands.

use maud::{Markup, html};
use rollcall_config::{Audience, ConfigError, ConfigKey, Details, Format, Publication, Served};

use super::{audience_of, author, content, key_of, md5, syntax, url, url_for, version};
use crate::reply::{Done, Outcome, Problem};
use crate::ui::{self, Dialog, Tone};
use crate::visit::Visit;

const CARRIED_FIELDS: [&str; 6] = ["content", "format", "description", "app", "tags", "addresses"];

/// A text area knows only LF, so a content that had CRLF throughout gets it back.
fn with_line_ends_of(before: &str, typed: &str) -> String {
    let has_crlf = before.contains("\r\n") && before.matches('\n').count() == before.matches("\r\n").count();
    if has_crlf { typed.replace("\r\n", "\n").replace('\n', "\r\n") } else { typed.into() }
}

/// What is replaced, or else the main content, from which a new variant starts.
fn starting_point(visit: &Visit, key: &ConfigKey) -> Result<Option<Served>, Problem> {
    Ok(version(visit, key, &audience_of(visit))?.or(version(visit, key, &Audience::Main)?))
}

fn conflict(now: Option<&Served>) -> Markup {
    let words = match now {
        Some(now) => t!(
            "Conflict: {} published first. The diff is against their content, which yours would replace.",
            "冲突：{} 已抢先发布。下面是与对方内容的差异，继续发布将覆盖对方的修改。",
            author(&now.version().published)
        ),
        None => t!("Conflict: someone has deleted this content meanwhile.", "冲突：其他人在此期间删除了该内容。"),
    };
    ui::callout(Tone::Bad, words)
}

pub(super) async fn review(visit: &Visit) -> Outcome {
    let (key, audience) = (key_of(visit)?, audience_of(visit));
    let (now, start) = (version(visit, &key, &audience)?, starting_point(visit, &key)?);
    let (before, has_conflict) = (content(start.as_ref()), md5(now.as_ref()) != visit.get("base"));
    let body = html! {
        @if has_conflict { (conflict(now.as_ref())) }
        @if let Some(Err(fault)) = syntax::verdict(Format::named(visit.get("format")), visit.get("content")) {
            (ui::callout(Tone::Warn, t!("The syntax is not valid: {fault}", "语法有误：{fault}")))
        }
        @if let Audience::Beta(addresses) = &audience { p { (t!("Only for {addresses}", "仅发布给 {addresses}")) } }
        (ui::diff(before, &with_line_ends_of(before, visit.get("content"))))
        input type="hidden" name="base" value=(md5(now.as_ref()));
        @for name in CARRIED_FIELDS { input type="hidden" name=(name) value=(visit.get(name)); }
    };
    let (title, action) = (t!("Publish {}?", "发布 {}？", key.data_id()), url_for("publish", &key, &audience));
    let dialog = match has_conflict {
        true => Dialog::new(t!("Overwrite", "覆盖发布"), title, action, body).dangerous(),
        false => Dialog::new(t!("Publish", "发布"), title, action, body),
    };
    Done::showing(dialog.form()).reply()
}

pub(super) async fn publish(visit: &Visit) -> Outcome {
    let (key, audience) = (key_of(visit)?, audience_of(visit));
    let start = starting_point(visit, &key)?;
    let [app, description, tags] = ["app", "description", "tags"].map(|name| Some(visit.word(name).into()));
    let publication = Publication {
        audience: audience.clone(),
        content: with_line_ends_of(content(start.as_ref()), visit.get("content")).into(),
        format: Format::named(visit.get("format")),
        details: Details { app, description, tags, ..Details::default() },
        encrypted_data_key: start.and_then(|start| start.version().encrypted_data_key.clone()),
        expected_md5: Some(visit.get("base").into()),
    };
    match visit.configs().publish((&visit.caller).into(), &key, publication).await {
        Err(ConfigError::Changed) => return review(visit).await,
        outcome => outcome?,
    }
    published(&key, &audience)
}

fn published(key: &ConfigKey, audience: &Audience) -> Outcome {
    Done::saying(t!("Published {}.", "已发布 {}。", key.data_id())).going(url_for("content", key, audience)).reply()
}

fn beta(visit: &Visit, key: &ConfigKey) -> Result<Served, Problem> {
    version(visit, key, &Audience::BETA)?
        .ok_or_else(|| Problem::missing(t!("There is no beta now.", "当前没有灰度版本。")))
}

pub(super) async fn review_promotion(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let (beta, main) = (beta(visit, &key)?, version(visit, &key, &Audience::Main)?);
    let action = ui::url(&url("promote", &key), &[("base", &md5(main.as_ref())), ("seen", &md5(Some(&beta)))]);
    let title = t!("Release the beta of {} to everyone?", "将 {} 的灰度版本全量发布？", key.data_id());
    let diff = ui::diff(content(main.as_ref()), &beta.version().content);
    Done::showing(Dialog::new(t!("Publish", "发布"), title, action, diff).form()).reply()
}

/// The main content changes first, so that the beta's clients never go back to the old one.
pub(super) async fn promote(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let beta = beta(visit, &key)?;
    if md5(Some(&beta)) != visit.get("seen") {
        return Err(ConfigError::Changed.into());
    }
    let publication = Publication {
        format: beta.config.format,
        encrypted_data_key: beta.version().encrypted_data_key.clone(),
        expected_md5: Some(visit.get("base").into()),
        ..Publication::of(beta.version().content.clone())
    };
    visit.configs().publish((&visit.caller).into(), &key, publication).await?;
    visit.configs().remove((&visit.caller).into(), &key, Audience::BETA).await?;
    published(&key, &Audience::Main)
}

/// Deletes one variant, or else the main content with all of them.
pub(super) async fn delete(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let (audiences, done) = match audience_of(visit) {
        Audience::Main => {
            (visit.configs().audiences(&visit.caller, &key)?, Done::deleted(key.data_id()).going(url("history", &key)))
        }
        variant => (
            vec![variant],
            Done::saying(t!("The variant is withdrawn.", "已停止发布该版本。")).going(url("content", &key)),
        ),
    };
    for audience in audiences {
        visit.configs().remove((&visit.caller).into(), &key, audience).await?;
    }
    done.reply()
}
