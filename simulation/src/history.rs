//! What happened in a run, as the clients saw it.

use std::fmt;
use std::ops::Range;

/// Since the start of the run.
pub(crate) type Millis = u64;

/// One provider process. Each has a port of its own.
#[derive(Debug)]
pub(crate) struct Life {
    pub(crate) port: u16,
    pub(crate) subject: usize,
    pub(crate) kind: Kind,
    /// When its registration was first acknowledged.
    pub(crate) born: Option<Millis>,
    pub(crate) died: Option<Millis>,
    /// A node was told of its end: it deregistered, or its socket closed.
    pub(crate) left_word: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Connection,
    Lease,
    /// An nsqd that is linked to one node at a time.
    Nsqd,
    /// An nsqd that is linked to every node.
    NsqdEverywhere,
}

/// The list that a consumer holds at some moment.
#[derive(Debug)]
pub(crate) struct Sight {
    pub(crate) at: Millis,
    pub(crate) consumer: usize,
    /// Counts the consumer's connections.
    pub(crate) connection: usize,
    pub(crate) node: usize,
    pub(crate) subject: usize,
    /// Of the healthy providers.
    pub(crate) ports: Vec<u16>,
    /// Set if it has just been pushed.
    pub(crate) stamp: Option<u64>,
}

/// An operation on the durable counter.
#[derive(Debug)]
pub(crate) struct Count {
    pub(crate) during: Range<Millis>,
    pub(crate) node: usize,
    pub(crate) outcome: Counted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counted {
    RaisedTo(u64),
    /// It may or may not have been raised.
    RaiseFailed,
    Read(u64),
    ReadOwnCopy(u64),
    ReadFailed,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) faults: Vec<(Millis, String)>,
    /// From a fault until the nodes have had time to meet again.
    pub(crate) troubles: Vec<Range<Millis>>,
    /// The troubles that outlast the grace period, in which a node rightly drops what lies beyond a partition.
    pub(crate) long_troubles: Vec<Range<Millis>>,
    pub(crate) lives: Vec<Life>,
    pub(crate) sights: Vec<Sight>,
    pub(crate) counts: Vec<Count>,
    /// What went wrong on the spot.
    pub(crate) mishaps: Vec<(Millis, String)>,
    pub(crate) end: Millis,
}

impl History {
    pub(crate) fn is_calm(&self, during: Range<Millis>) -> bool {
        self.troubles.iter().all(|trouble| trouble.end <= during.start || during.end < trouble.start)
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<_> = self.faults.iter().chain(&self.mishaps).cloned().collect();
        lines.extend(self.troubles.iter().map(|trouble| (trouble.end, "calm again".into())));
        for life @ Life { port, subject, kind, .. } in &self.lives {
            lines.extend(life.born.map(|at| (at, format!("{port} is registered in subject {subject}, as {kind:?}"))));
            let how = if life.left_word { "leaves" } else { "vanishes" };
            lines.extend(life.died.map(|at| (at, format!("{port} {how}"))));
        }
        for Sight { at, consumer, node, subject, ports, stamp, .. } in &self.sights {
            let how = stamp.map_or("holds".into(), |stamp| format!("is pushed stamp {stamp},"));
            lines.push((*at, format!("consumer {consumer} on node {node} {how} subject {subject}: {ports:?}")));
        }
        for Count { during, node, outcome } in &self.counts {
            lines.push((during.end, format!("counter on node {node}, asked at {}: {outcome:?}", during.start)));
        }
        lines.sort_by_key(|(at, _)| *at);
        lines.iter().try_for_each(|(at, line)| writeln!(f, "{at:>7} {line}"))
    }
}
