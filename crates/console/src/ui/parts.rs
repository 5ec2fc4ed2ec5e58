use maud::{Markup, Render, html};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Good,
    Warn,
    Bad,
    /// For what an operator has set.
    Note,
}

impl Tone {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Note => "note",
        }
    }
}

pub(crate) fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.(tone.class()) { (text) } " " }
}

pub(crate) fn callout(tone: Tone, text: impl Render) -> Markup {
    html! { p.callout.(tone.class()) { (text) } }
}

pub(crate) fn empty(text: impl Render) -> Markup {
    html! { p.empty { (text) } }
}

pub(crate) fn card(title: &str, actions: impl Render, body: Markup) -> Markup {
    html! { section.card id=(super::row_id(title)) { header { h2 { (title) } div.row { (actions) } } (body) } }
}

pub(crate) fn chips(items: impl IntoIterator<Item = impl Render>) -> Markup {
    html! { div.chips { @for item in items { span.chip { (item) } } } }
}

/// Large numbers in a row. A tone shows only while its number is not zero.
pub(crate) fn figures(figures: &[(String, String, Tone)]) -> Markup {
    html! {
        dl.figures {
            @for (label, value, tone) in figures {
                div class=[(*tone != Tone::Plain && value != "0").then(|| tone.class())] {
                    dt { (label) } dd { (value) }
                }
            }
        }
    }
}

pub(crate) fn facts(facts: &[(String, Markup)]) -> Markup {
    html! {
        dl.facts {
            @for (label, value) in facts {
                div { dt { (label) } dd { @if value.0.is_empty() { "–" } @else { (value) } } }
            }
        }
    }
}

/// Each tab is a label and a URL, and `shown` is one of those URLs.
pub(crate) fn tabs(tabs: impl IntoIterator<Item = (String, String)>, shown: &str) -> Markup {
    html! {
        nav.tabs aria-label=(t!("Views", "视图")) {
            @for (label, url) in tabs { a href=(url) aria-current=[(url == shown).then_some("page")] { (label) } }
        }
    }
}

/// Whether a client holds the newest of what it follows.
pub(crate) fn freshness(is_current: bool) -> Markup {
    if is_current { badge(Tone::Good, t!("Current", "已同步")) } else { badge(Tone::Warn, t!("Behind", "落后")) }
}

/// Names the servers without which an answer was put together.
pub(crate) fn left_out(servers: &[String]) -> Markup {
    html! {
        @if !servers.is_empty() {
            div #left-out .callout.warn {
                strong { (t!("These servers did not answer, and are left out:", "以下服务器没有响应，未计入本页：")) }
                ul { @for server in servers { li { (server) } } }
            }
        }
    }
}
