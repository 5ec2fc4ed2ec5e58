use std::sync::OnceLock;

use futures_util::future::BoxFuture;
use http::Method;
use rollcall_access::{Action, Resource};
use rollcall_net::{Params, Request, Response};
use rollcall_operations::{Code, Failure};

use crate::openapi::Description;
use crate::{Call, Input, Output, PREFIX};

const MAX_BODY_BYTES: usize = 1 << 20;

type Run = dyn Fn(Call, Request, usize) -> BoxFuture<'static, Result<Response, Failure>> + Send + Sync;

/// The types that its function takes and returns say how a request is read, and make its part of the OpenAPI document.
pub struct Route {
    pub(crate) method: Method,
    pub(crate) path: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) describe: fn(&mut Description<'_>),
    max_body_bytes: usize,
    is_for_administrators: bool,
    parameters: OnceLock<Vec<String>>,
    run: Box<Run>,
}

macro_rules! constructors {
    ($($name:ident $method:ident),*) => {$(
        /// `path` lies below [`PREFIX`].
        pub fn $name<I: Input, O: Output, F: Future<Output = Result<O, Failure>> + Send + 'static>(
            path: &'static str,
            summary: &'static str,
            answer: impl Fn(Call, I) -> F + Clone + Send + Sync + 'static,
        ) -> Self {
            Self::new(Method::$method, path, summary, answer)
        }
    )*};
}

impl Route {
    constructors!(get GET, post POST, put PUT, delete DELETE);

    fn new<I: Input, O: Output, F: Future<Output = Result<O, Failure>> + Send + 'static>(
        method: Method,
        path: &'static str,
        summary: &'static str,
        answer: impl Fn(Call, I) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let run: Box<Run> = Box::new(move |call, mut request, max_body_bytes| {
            let answer = answer.clone();
            Box::pin(async move {
                let input = I::read(&mut request, max_body_bytes).await?;
                Ok(answer(call, input).await?.into_response())
            })
        });
        let describe = |description: &mut Description<'_>| {
            I::describe(description);
            O::describe(description);
        };
        Self {
            method,
            path,
            summary,
            describe,
            max_body_bytes: MAX_BODY_BYTES,
            is_for_administrators: false,
            parameters: OnceLock::new(),
            run,
        }
    }

    /// Sets the limit of the request's body, in place of 1 MiB.
    pub fn taking(self, max_body_bytes: usize) -> Self {
        Self { max_body_bytes, ..self }
    }

    /// Refuses anyone else before the body is read, for a route that takes a large one.
    pub fn for_administrators(self) -> Self {
        Self { is_for_administrators: true, ..self }
    }

    pub(crate) fn whole_path(&self) -> String {
        format!("{PREFIX}{}", self.path)
    }

    pub(crate) async fn run(&self, call: Call, request: Request) -> Result<Response, Failure> {
        if self.is_for_administrators {
            call.caller.require(Action::Write, Resource::Server)?;
        }
        self.check_names(request.query())?;
        (self.run)(call, request, self.max_body_bytes).await
    }

    /// A misspelt `namespace` must not quietly mean the default one.
    fn check_names(&self, query: &str) -> Result<(), Failure> {
        let known = self.parameters.get_or_init(|| Description::parameter_names(self));
        let given = Params::parse(query.as_bytes()).map_err(|error| Code::Invalid.because(error))?;
        let unknown = given.iter().find(|(name, _)| !known.iter().any(|known| known == name));
        unknown.map_or(Ok(()), |(name, _)| {
            Err(Code::Invalid.because(format_args!("there is no parameter '{name:.64}'; this route takes {known:?}")))
        })
    }
}
