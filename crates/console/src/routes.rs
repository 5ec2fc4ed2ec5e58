//! Each area lists its own routes. A GET changes nothing, and every action is a POST.

use futures_util::future::BoxFuture;
use http::Method;
use rollcall_access::Entry;

use crate::reply::Outcome;
use crate::visit::Visit;
use crate::{Scope, admin, assets, clients, configs, nsq, overview, services, session};

/// Room for 64 KiB of metadata, with every byte escaped.
const FORM_BYTES: usize = 256 << 10;

type Run = for<'a> fn(&'a Visit) -> BoxFuture<'a, Outcome>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    /// Of at most so many bytes.
    Form(usize),
    File(usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) path: &'static str,
    pub(crate) entry: Entry,
    pub(crate) takes: Takes,
    pub(crate) run: Run,
}

impl Route {
    pub(crate) const fn page(path: &'static str, run: Run) -> Self {
        Self { path, entry: Entry::Guarded, takes: Takes::Nothing, run }
    }

    pub(crate) const fn action(path: &'static str, run: Run) -> Self {
        Self::page(path, run).taking(Takes::Form(FORM_BYTES))
    }

    pub(crate) const fn taking(self, takes: Takes) -> Self {
        Self { takes, ..self }
    }

    const fn public(self) -> Self {
        Self { entry: Entry::Public, ..self }
    }

    pub(crate) fn method(&self) -> Method {
        if self.takes == Takes::Nothing { Method::GET } else { Method::POST }
    }
}

const ALWAYS: &[Route] = &[
    Route::page("/assets/{edition}/{file}", |visit| Box::pin(assets::file(visit))).public(),
    Route::page("/login", |visit| Box::pin(session::login_page(visit))).public(),
    Route::action("/login", |visit| Box::pin(session::log_in(visit))).public(),
    Route::action("/logout", |visit| Box::pin(session::log_out(visit))).public(),
    Route::action("/password", |visit| Box::pin(session::change_password(visit))),
];

pub(crate) fn of(scope: Scope) -> impl Iterator<Item = Route> {
    let areas: &[&[Route]] = match scope {
        Scope::Everything => {
            &[ALWAYS, overview::ROUTES, services::ROUTES, clients::ROUTES, configs::ROUTES, nsq::ROUTES, admin::ROUTES]
        }
        Scope::Nsq => &[ALWAYS, nsq::ROUTES, nsq::HOME],
    };
    areas.iter().copied().flatten().copied()
}
