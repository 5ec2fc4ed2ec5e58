use std::ops::Bound;

use bytes::Bytes;

/// A named set of rows, declared as a constant by the crate that owns them. The name is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(&'static str);

impl Table {
    /// The name must not contain a zero byte.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    pub const fn name(self) -> &'static str {
        self.0
    }

    /// Where a key lies in the one ordered space that all tables share.
    pub(crate) fn address(self, key: &[u8]) -> Bytes {
        [self.0.as_bytes(), &[0], key].concat().into()
    }

    /// The key of an address, if that lies in this table.
    pub(crate) fn key_of(self, address: &[u8]) -> Option<&[u8]> {
        address.strip_prefix(self.0.as_bytes())?.strip_prefix(&[0])
    }
}

/// Which rows of a table to read, and in which direction.
#[derive(Clone, Debug)]
pub struct Scan {
    start: Vec<u8>,
    /// The first key past the range.
    end: Option<Vec<u8>>,
    pub(crate) descending: bool,
    pub(crate) limit: usize,
}

impl Scan {
    pub fn all() -> Self {
        Self::prefix([])
    }

    pub fn prefix(prefix: impl AsRef<[u8]>) -> Self {
        let prefix = prefix.as_ref();
        let end = prefix.iter().rposition(|&byte| byte != u8::MAX).map(|last| {
            let mut end = prefix[..=last].to_vec();
            end[last] += 1;
            end
        });
        Self { start: prefix.to_vec(), end, descending: false, limit: usize::MAX }
    }

    /// Leaves out keys below `key`.
    pub fn from(mut self, key: impl AsRef<[u8]>) -> Self {
        self.start = self.start.max(key.as_ref().to_vec());
        self
    }

    /// Leaves out `key` and those below it.
    pub fn after(self, key: impl AsRef<[u8]>) -> Self {
        self.from([key.as_ref(), &[0]].concat())
    }

    /// Leaves out `key` and those above it.
    pub fn before(mut self, key: impl AsRef<[u8]>) -> Self {
        self.end = self.end.into_iter().chain([key.as_ref().to_vec()]).min();
        self
    }

    pub fn descending(mut self) -> Self {
        self.descending = true;
        self
    }

    pub fn limit(mut self, rows: usize) -> Self {
        self.limit = rows;
        self
    }

    pub(crate) fn span(&self, table: Table) -> Span {
        let start = table.address(&self.start);
        let end = match &self.end {
            Some(end) => table.address(end),
            None => [table.0.as_bytes(), &[1]].concat().into(),
        };
        Span { end: end.max(start.clone()), start }
    }
}

/// A range of addresses, which may be empty but is never inverted.
pub(crate) struct Span {
    start: Bytes,
    end: Bytes,
}

impl Span {
    pub(crate) fn bounds(&self) -> (Bound<&[u8]>, Bound<&[u8]>) {
        (Bound::Included(&self.start), Bound::Excluded(&self.end))
    }
}
