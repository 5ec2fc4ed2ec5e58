//! What a run found and did.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_migration::item::{Item, Kind};
use rollcall_migration::{Change, Verdict};
use serde::Serialize;

use crate::commands::report::{harmless, table};

#[derive(Default, Serialize)]
pub(super) struct Tally {
    pub(super) kinds: BTreeMap<Kind, Counts>,
    /// Each keeps the two sides from being equal.
    pub(super) problems: BTreeSet<String>,
    pub(super) users_without_password: BTreeSet<String>,
    /// Live instances that their clients will register as online again, if an operator took them offline.
    pub(super) offline_instances: BTreeSet<String>,
}

/// `copied` is of this run. The others are of the last comparison.
#[derive(Default, Serialize)]
pub(super) struct Counts {
    pub(super) copied: usize,
    pub(super) same: usize,
    pub(super) to_copy: usize,
    pub(super) differs: usize,
    pub(super) refused: usize,
}

/// The words for a change that was not made.
pub(super) fn problem(item: &Item, verdict: &Verdict) -> Option<String> {
    let why = match verdict {
        Verdict::Differs => "Rollcall holds something else, which --overwrite would replace",
        Verdict::Refused(why) => why,
        Verdict::Same | Verdict::SameWithoutPassword | Verdict::Written => return None,
    };
    let (kind, name) = item.identity();
    Some(format!("{kind} {name}: {why}"))
}

impl Tally {
    pub(super) fn count_copies(&mut self, changes: &[Change], verdicts: &[Verdict]) {
        for (Change { item, .. }, verdict) in changes.iter().zip(verdicts) {
            self.kinds.entry(item.identity().0).or_default().copied += usize::from(*verdict == Verdict::Written);
            // A comparison would only find these missing.
            self.problems.extend(problem(item, verdict).filter(|_| matches!(verdict, Verdict::Refused(_))));
        }
    }

    pub(super) fn count_comparison(&mut self, changes: &[Change], verdicts: &[Verdict]) {
        for (Change { item, .. }, verdict) in changes.iter().zip(verdicts) {
            let (kind, name) = item.identity();
            let counts = self.kinds.entry(kind).or_default();
            *match verdict {
                Verdict::Same | Verdict::SameWithoutPassword => &mut counts.same,
                Verdict::Written => &mut counts.to_copy,
                Verdict::Differs => &mut counts.differs,
                Verdict::Refused(_) => &mut counts.refused,
            } += 1;
            self.problems.extend(problem(item, verdict));
            let comes_without =
                *verdict == Verdict::Written && matches!(item, Item::User(user) if user.password_hash.is_none());
            self.users_without_password
                .extend((comes_without || *verdict == Verdict::SameWithoutPassword).then_some(name));
        }
    }

    pub(super) fn note_offline(&mut self, item: &Item) {
        if let Item::LiveInstances(live) = item {
            let offline = live.instances.iter().filter(|instance| !instance.enabled);
            self.offline_instances.extend(offline.map(|it| format!("{}:{} of {}", it.host, it.port, live.of)));
        }
    }

    pub(super) fn in_words(&self, is_dry_run: bool) -> String {
        let rows = self.kinds.iter().map(|(kind, Counts { copied, same, to_copy, differs, refused })| {
            [kind as &dyn ToString, copied, same, to_copy, differs, refused].map(ToString::to_string)
        });
        let heading = ["KIND", "COPIED", "SAME", "TO_COPY", "DIFFERS", "REFUSED"].map(String::from);
        let mut lines = vec![table(&Vec::from_iter([heading].into_iter().chain(rows)))];
        for (title, entries) in [
            ("Not copied:", &self.problems),
            (
                "The source gives out no password for these users; set one with `rollcall user`:",
                &self.users_without_password,
            ),
            ("These are offline, and will be online once their clients register here:", &self.offline_instances),
        ] {
            lines.extend((!entries.is_empty()).then(|| format!("\n{title}")));
            lines.extend(entries.iter().map(|entry| format!("  {}", harmless(entry))));
        }
        let conclusion = match (is_dry_run, self.problems.is_empty() && self.to_copy() == 0) {
            (true, _) => "Nothing was written.",
            (false, true) => "Everything at the source is the same in Rollcall.",
            (false, false) => "The source and Rollcall differ.",
        };
        format!("{}\n\n{conclusion}", lines.join("\n"))
    }

    pub(super) fn to_copy(&self) -> usize {
        self.kinds.values().map(|counts| counts.to_copy).sum()
    }
}
