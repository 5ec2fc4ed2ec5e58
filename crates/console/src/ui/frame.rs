//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};
use rollcall_access::{Action, Resource};

use super::icons::{self, icon};
use super::{Dialog, Field, button};
use crate::Scope;
use crate::reply::{Outcome, Reply};
use crate::session::cookie;
use crate::visit::Visit;

const REFRESH_MS: u32 = 1000;

pub(crate) struct Page {
    title: String,
    /// The labels and URLs of the pages above it.
    trail: Vec<(String, String)>,
    subtitle: Markup,
    actions: Markup,
    body: Markup,
    refresh_ms: u32,
    is_alone: bool,
    has_editor: bool,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>, body: Markup) -> Self {
        let (trail, subtitle, actions, is_alone, has_editor) = Default::default();
        Self { title: title.into(), trail, subtitle, actions, body, refresh_ms: REFRESH_MS, is_alone, has_editor }
    }

    pub(crate) fn under(mut self, label: impl Into<String>, url: impl Into<String>) -> Self {
        self.trail.push((label.into(), url.into()));
        self
    }

    /// Adds a namespace and a group to the trail, as filters of the page at `list`.
    pub(crate) fn within(self, list: &str, namespace: &str, group: &str) -> Self {
        let in_namespace = super::url(list, &[("namespace", namespace)]);
        self.under(namespace, &in_namespace).under(group, super::url(&in_namespace, &[("group", group)]))
    }

    pub(crate) fn subtitle(self, subtitle: impl maud::Render) -> Self {
        Self { subtitle: subtitle.render(), ..self }
    }

    pub(crate) fn actions(self, actions: Markup) -> Self {
        Self { actions, ..self }
    }

    /// For a page that asks other servers, or is large.
    pub(crate) fn unhurried(self) -> Self {
        Self { refresh_ms: 2 * REFRESH_MS, ..self }
    }

    pub(crate) fn with_editor(self) -> Self {
        Self { has_editor: true, ..self.unhurried() }
    }

    /// With no navigation and no updates.
    pub(crate) fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }

    pub(crate) fn reply(self) -> Outcome {
        Ok(Reply::Page(Box::new(self)))
    }

    pub(crate) fn framed(&self, visit: &Visit) -> Markup {
        let asset = |name| visit.site.assets.url(name);
        let theme = cookie(&visit.request, "rollcall_theme").filter(|theme| matches!(*theme, "light" | "dark"));
        let brand =
            html! { a.brand href="./" { img src=(asset("icon.svg")) alt="" width="26" height="26"; "Rollcall" } };
        let no_answer = t!(
            "The server did not answer. Check whether the action was carried out before you try again.",
            "服务器没有响应。重试之前，请先确认操作是否已经生效。"
        );
        html! {
            (DOCTYPE)
            html lang=(t!("en", "zh-CN")) data-theme=[theme] {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    base href=(visit.root());
                    title { (self.title) " · Rollcall" }
                    link rel="icon" href=(asset("icon.svg"));
                    link rel="stylesheet" href=(asset("console.css"));
                    script defer src=(asset("idiomorph.js")) {}
                    @if self.has_editor { script defer data-manual src=(asset("prism.js")) {} }
                    script type="module" src=(asset("main.js")) {}
                }
                body data-no-answer=(no_answer) {
                    @if self.is_alone {
                        div.alone { header.foot { (brand) } (self.main()) footer.foot { (preferences()) } }
                    } @else {
                        div.shell { (side(visit, &brand)) div { (unreachable()) (self.main()) } }
                    }
                    dialog aria-labelledby="dialog-title" {}
                    div #notices role="status" {}
                }
            }
        }
    }

    fn main(&self) -> Markup {
        html! {
            main #main tabindex="-1" data-live=[(!self.is_alone).then_some(self.refresh_ms)] {
                div #heading .heading {
                    div {
                        @if !self.trail.is_empty() {
                            nav.trail aria-label=(t!("Breadcrumbs", "当前位置")) {
                                @for (label, url) in &self.trail { a href=(url) { (label) } }
                            }
                        }
                        h1 { (self.title) }
                        @if !self.subtitle.0.is_empty() { div.muted { (self.subtitle) } }
                    }
                    div.row { (self.actions) }
                }
                (self.body)
            }
        }
    }
}

fn unreachable() -> Markup {
    let text = t!(
        "The server is unreachable, so this page may be out of date. Trying again…",
        "无法连接服务器，页面内容可能已过期。正在重试…"
    );
    html! { div #unreachable role="alert" { p hidden { (text) } } }
}

fn side(visit: &Visit, brand: &Markup) -> Markup {
    let is_whole = visit.site.scope == Scope::Everything;
    let area = match visit.path.split('/').next().unwrap_or_default() {
        "" if !is_whole => "topics",
        "roles" | "tokens" => "users",
        area => area,
    };
    let entry = |path: &str, picture, label: String| {
        html! { a href={ "./" (path) } aria-current=[(path == area).then_some("page")] { (icon(picture)) (label) } }
    };
    html! {
        header.side {
            a.skip href={ "./" (visit.url()) "#main" } { (t!("Skip to the content", "跳到正文")) }
            (brand)
            button.menu type="button" aria-expanded="false" { (icon(icons::MENU)) (t!("Menu", "菜单")) }
            nav aria-label=(t!("Main", "主导航")) {
                @if is_whole {
                    (entry("", icons::OVERVIEW, t!("Overview", "总览")))
                    (entry("services", icons::SERVICES, t!("Services", "服务")))
                    (entry("clients", icons::CLIENTS, t!("Clients", "客户端")))
                    (entry("configs", icons::CONFIGS, t!("Configs", "配置")))
                }
                p { "NSQ" }
                (entry("topics", icons::TOPICS, t!("Topics", "主题")))
                (entry("nodes", icons::NODES, t!("Nodes", "节点")))
                (entry("counter", icons::COUNTER, t!("Counter", "消息计数")))
                (entry("lookup", icons::LOOKUP, t!("Lookup", "查找服务")))
                @if is_whole && visit.caller.may(Action::Read, Resource::Server) {
                    p { (t!("Administration", "系统管理")) }
                    (entry("namespaces", icons::NAMESPACES, t!("Namespaces", "命名空间")))
                    (entry("users", icons::USERS, t!("Access", "访问控制")))
                    (entry("cluster", icons::CLUSTER, t!("Cluster", "集群")))
                    (entry("audit", icons::AUDIT, t!("Audit trail", "审计日志")))
                }
            }
            div.foot { (account(visit)) (preferences()) }
        }
    }
}

fn account(visit: &Visit) -> Markup {
    let fields = html! {
        (Field::new("current", t!("Current password", "当前密码")).kind("password").required()
            .completing("current-password"))
        (Field::new_password(t!("New password", "新密码")))
    };
    html! {
        @if let Some(user) = visit.caller.user() {
            strong { (&**user) }
            div.row {
                (Dialog::new(t!("Password", "密码"), t!("Change your password", "修改密码"), "password", fields).saving())
                (button(&t!("Log out", "退出"), "logout"))
            }
        } @else if visit.gate().asks_for_credentials() {
            a.button href=(visit.login_url()) { (t!("Log in", "登录")) }
        }
    }
}

fn preferences() -> Markup {
    html! {
        div.row {
            button #theme type="button" { (icon(icons::THEME)) (t!("Theme", "外观")) }
            button #language type="button" lang=(t!("zh-CN", "en")) { (t!("中文", "English")) }
        }
    }
}
