//! Fields, dialogs and filters. `assets/scripts/forms.js` brings them to life.

use maud::{Markup, Render, html};

use crate::visit::Visit;

pub(crate) struct Field {
    name: &'static str,
    label: String,
    /// The type of an `input`, or `lines` for a text area.
    kind: &'static str,
    value: String,
    hint: Option<String>,
    is_required: bool,
    completes: &'static str,
}

impl Field {
    pub(crate) fn new(name: &'static str, label: String) -> Self {
        Self { name, label, kind: "text", value: String::new(), hint: None, is_required: false, completes: "off" }
    }

    pub(crate) fn new_password(label: String) -> Self {
        Self::new("password", label).kind("password").required().completing("new-password")
    }

    pub(crate) fn kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn value(self, value: impl ToString) -> Self {
        Self { value: value.to_string(), ..self }
    }

    pub(crate) fn hint(self, hint: String) -> Self {
        Self { hint: Some(hint), ..self }
    }

    pub(crate) fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub(crate) fn completing(self, completes: &'static str) -> Self {
        Self { completes, ..self }
    }
}

impl Render for Field {
    fn render(&self) -> Markup {
        let Self { name, label, kind, value, hint, is_required, completes } = self;
        let hint_id = hint.as_ref().map(|_| format!("hint-{name}"));
        let is_number = *kind == "number";
        html! {
            div.field {
                label {
                    span { (label) }
                    @if *kind == "lines" {
                        textarea name=(name) rows="4" spellcheck="false" aria-describedby=[&hint_id] { (value) }
                    } @else {
                        input name=(name) type=(kind) value=(value) required[*is_required] autocomplete=(completes)
                            step=[is_number.then_some("any")] min=[is_number.then_some(0)] spellcheck="false"
                            aria-describedby=[&hint_id];
                    }
                }
                @if let Some(hint) = hint { small id=[&hint_id] { (hint) } }
            }
        }
    }
}

/// Each option is a value and its label.
pub(crate) fn options(options: impl IntoIterator<Item = (impl AsRef<str>, impl Render)>, chosen: &str) -> Markup {
    html! {
        @for (value, label) in options { option value=(value.as_ref()) selected[value.as_ref() == chosen] { (label) } }
    }
}

pub(crate) fn choice(name: &str, label: &str, options: Markup) -> Markup {
    html! { div.field { label { span { (label) } select name=(name) { (options) } } } }
}

pub(crate) fn error_place() -> Markup {
    html! { p.callout.bad role="alert" {} }
}

/// A dialog that only tells something.
pub(crate) fn report(title: &str, body: Markup) -> Markup {
    html! { div.stack { h2 #dialog-title { (title) } (body) div.row { (cancel(&t!("Close", "关闭"))) } } }
}

fn cancel(label: &str) -> Markup {
    html! { button type="button" data-closes { (label) } }
}

/// For an action that destroys nothing and needs no input.
pub(crate) fn button(label: &str, action: &str) -> Markup {
    html! { form method="post" action=(action) { button { (label) } } }
}

/// A form that opens over the page. Rendering it gives the button that opens it.
pub(crate) struct Dialog {
    label: String,
    title: String,
    action: String,
    body: Markup,
    verb: Option<String>,
    is_dangerous: bool,
    is_primary: bool,
}

impl Dialog {
    pub(crate) fn new(label: String, title: String, action: impl Into<String>, body: Markup) -> Self {
        Self { label, title, action: action.into(), body, verb: None, is_dangerous: false, is_primary: false }
    }

    /// `question` names what is destroyed. The focus starts on Cancel.
    pub(crate) fn confirm(label: String, question: String, action: String, consequence: String) -> Self {
        Self::new(label, question, action, html! { p { (consequence) } }).dangerous()
    }

    pub(crate) fn dangerous(self) -> Self {
        Self { is_dangerous: true, ..self }
    }

    pub(crate) fn saving(self) -> Self {
        Self { verb: Some(t!("Save", "保存")), ..self }
    }

    /// The main action of a list's page.
    pub(crate) fn create(label: String, action: &str, fields: Markup) -> Self {
        Self { verb: Some(t!("Create", "创建")), is_primary: true, ..Self::new(label.clone(), label, action, fields) }
    }

    pub(crate) fn form(&self) -> Markup {
        html! {
            form.stack method="post" action=(self.action) {
                h2 #dialog-title { (self.title) }
                (self.body)
                (error_place())
                div.row {
                    (cancel(&t!("Cancel", "取消")))
                    button.primary.danger[self.is_dangerous] { (self.verb.as_ref().unwrap_or(&self.label)) }
                }
            }
        }
    }
}

impl Render for Dialog {
    fn render(&self) -> Markup {
        html! {
            button.primary[self.is_primary].danger[self.is_dangerous] type="button" data-opens aria-haspopup="dialog" {
                (self.label)
            }
            template { (self.form()) }
        }
    }
}

/// Its fields become the page's query as they are typed in.
pub(crate) fn filters(fields: Markup) -> Markup {
    html! { form #filters .filters.row role="search" data-keep { (fields) } }
}

pub(crate) fn search(visit: &Visit, name: &str, label: &str) -> Markup {
    html! { input type="search" name=(name) value=(visit.get(name)) placeholder=(label) aria-label=(label); }
}

/// Keeps the parameters that say what a page is about while its filters change.
pub(crate) fn kept(visit: &Visit, names: &[&str]) -> Markup {
    html! { @for name in names { input type="hidden" name=(name) value=(visit.get(name)); } }
}
