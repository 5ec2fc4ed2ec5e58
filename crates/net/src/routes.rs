use std::collections::BTreeMap;

use http::Method;

/// A table from method and path to a front's own description of a route.
///
/// A path may hold `{name}` segments, and end in `{*rest}`.
pub struct Routes<T> {
    paths: Vec<(String, Vec<(Method, T)>)>,
    index: matchit::Router<usize>,
}

pub struct Found<'r, 'p, T> {
    pub route: &'r T,
    /// The `{name}` segments, still percent-encoded.
    pub segments: matchit::Params<'r, 'p>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NoRoute {
    UnknownPath,
    WrongMethod { allowed: Vec<Method> },
}

impl<T> Routes<T> {
    /// Fails if two paths could match the same request.
    pub fn new(routes: impl IntoIterator<Item = (Method, String, T)>) -> Result<Self, matchit::InsertError> {
        let mut paths = BTreeMap::<String, Vec<_>>::new();
        for (method, path, route) in routes {
            paths.entry(path).or_default().push((method, route));
        }
        let mut index = matchit::Router::new();
        for (place, path) in paths.keys().enumerate() {
            index.insert(path, place)?;
        }
        Ok(Self { paths: paths.into_iter().collect(), index })
    }

    pub fn find<'r, 'p>(&'r self, method: &Method, path: &'p str) -> Result<Found<'r, 'p, T>, NoRoute> {
        let matched = self.index.at(path).map_err(|_| NoRoute::UnknownPath)?;
        let (_, methods) = &self.paths[*matched.value];
        match methods.iter().find(|(offered, _)| offered == method) {
            Some((_, route)) => Ok(Found { route, segments: matched.params }),
            None => Err(NoRoute::WrongMethod { allowed: methods.iter().map(|(offered, _)| offered.clone()).collect() }),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Method, &str, &T)> {
        self.paths
            .iter()
            .flat_map(|(path, methods)| methods.iter().map(move |(method, route)| (method, &**path, route)))
    }
}
