//! The journal on disk: an entry in JSON on each line. `docs/storage.md` describes it.
//!
//! Subjects are spread over lanes, so that a timeline is read from one lane and a noisy subject crowds few others out.
//! When a lane's file is full it replaces the one before, which bounds the whole.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rollcall_registry::journal::{Entry, SubjectKind, Trail};

const LANES: usize = 64;
/// The two lanes behind those of the subjects.
const REFUSED_LOGINS: usize = LANES;
const AUDIT: usize = LANES + 1;
const FILE_BYTES: u64 = 2 << 20;
const AUDIT_FILE_BYTES: u64 = 4 << 20;
const WRITE_BYTES: usize = 16 << 10;

pub(super) struct Files {
    directory: PathBuf,
}

fn lane_of(subject: &str) -> usize {
    crc32fast::hash(subject.as_bytes()) as usize % LANES
}

impl Files {
    pub(super) fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    /// The older file, and the one that grows. The name holds the version of the format.
    fn paths(&self, lane: usize) -> [PathBuf; 2] {
        let name = match lane {
            AUDIT => "audit".into(),
            REFUSED_LOGINS => "refused-logins".into(),
            _ => format!("{lane:02}"),
        };
        [".old", ""].map(|age| self.directory.join(format!("v1-{name}{age}.jsonl")))
    }

    pub(super) fn append(&mut self, entries: impl Iterator<Item = Entry>) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        let mut unwritten = vec![Vec::new(); AUDIT + 1];
        for entry in entries {
            let lane = match entry.trail() {
                Trail::Audit => AUDIT,
                Trail::RefusedLogins => REFUSED_LOGINS,
                Trail::Routine => lane_of(&entry.subject),
            };
            // The break comes first, so that a line torn by a crash does not take the next one with it.
            unwritten[lane].push(b'\n');
            serde_json::to_writer(&mut unwritten[lane], &entry)?;
            if unwritten[lane].len() >= WRITE_BYTES {
                self.write(lane, &unwritten[lane])?;
                unwritten[lane].clear();
            }
        }
        let mut rest = unwritten.iter().enumerate().rev().filter(|(_, lines)| !lines.is_empty());
        rest.try_for_each(|(lane, lines)| self.write(lane, lines))
    }

    fn write(&self, lane: usize, lines: &[u8]) -> io::Result<()> {
        let [older, current] = self.paths(lane);
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(&current)?;
        file.write_all(lines)?;
        if file.metadata()?.len() >= if lane == AUDIT { AUDIT_FILE_BYTES } else { FILE_BYTES } {
            fs::rename(current, older)?;
        }
        Ok(())
    }

    pub(super) fn about(&self, kind: SubjectKind, subject: &str) -> Vec<Entry> {
        let quoted = serde_json::Value::from(subject).to_string();
        let lanes = [AUDIT, lane_of(subject)].into_iter().chain((kind == SubjectKind::User).then_some(REFUSED_LOGINS));
        let mut entries: Vec<_> = lanes.flat_map(|it| self.read(it, &quoted)).collect();
        entries.retain(|entry| entry.kind == kind && &*entry.subject == subject);
        entries
    }

    pub(super) fn audit_trail(&self) -> Vec<Entry> {
        self.read(AUDIT, "")
    }

    /// The entries whose line holds `text`. A damaged line is passed over.
    fn read(&self, lane: usize, text: &str) -> Vec<Entry> {
        let mut entries = Vec::new();
        for path in self.paths(lane) {
            match fs::read(&path) {
                Ok(bytes) => {
                    let lines = bytes.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
                    let wanted = lines.filter(|line| line.contains(text));
                    entries.extend(wanted.filter_map(|line| serde_json::from_str::<Entry>(line).ok()));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => tracing::warn!(%error, path = %path.display(), "a part of the journal cannot be read"),
            }
        }
        entries
    }
}

#[cfg(test)]
mod tests {
    use rollcall_registry::journal::{Actor, Event};

    use super::*;

    fn entry(epoch_ms: u64, subject: &str, by: Actor, event: Event) -> Entry {
        Entry { epoch_ms, kind: SubjectKind::Topic, subject: subject.into(), by, event }
    }

    #[test]
    fn a_storm_is_bounded_and_spares_the_other_trails_and_lanes() {
        let directory = tempfile::tempdir().unwrap();
        let mut files = Files::new(directory.path().into());
        let operator = Actor::operator("127.0.0.1:1".parse().unwrap(), None);
        let refusal = Entry {
            kind: SubjectKind::User,
            ..entry(0, "noisy", operator.clone(), Event::Remark("was refused a login".into()))
        };
        let action = entry(0, "noisy", operator, Event::Action("paused it".into()));
        let quiet = entry(0, "quiet", Actor::Server, Event::Subscribed);
        let storm = (1..=6000).map(|time| entry(time, "noisy", Actor::Server, Event::Remark("x".repeat(1000).into())));
        files.append([action.clone(), refusal.clone(), quiet.clone()].into_iter().chain(storm)).unwrap();

        let kept = files.about(SubjectKind::Topic, "noisy");
        assert_eq!((&kept[0], kept.last().unwrap().epoch_ms), (&action, 6000));
        assert!((1900..4000).contains(&kept.len()), "{}", kept.len());
        assert_eq!(files.about(SubjectKind::Topic, "quiet"), [quiet]);
        assert_eq!(files.about(SubjectKind::Service, "quiet"), []);
        assert_eq!(files.about(SubjectKind::User, "noisy"), [refusal]);
        assert_eq!(files.audit_trail(), [action]);
    }

    #[test]
    fn format_1_is_read_and_a_torn_line_costs_only_itself() {
        let directory = tempfile::tempdir().unwrap();
        let mut files = Files::new(directory.path().into());
        let stored =
            [include_bytes!("format-1.jsonl"), &b"{\"epoch_ms\":9,\"subject\":\"clicks\",\"by\":\"\xe5\x90"[..]];
        fs::write(directory.path().join("v1-01.jsonl"), stored.concat()).unwrap();
        files.append([entry(10, "clicks", Actor::Server, Event::Subscribed)].into_iter()).unwrap();

        let read = files.about(SubjectKind::Topic, "clicks");
        assert_eq!(
            Vec::from_iter(read.iter().map(|entry| format!("{}: {}", entry.by, entry.event))),
            [
                "client nsqd-1 (nsqd/1.3.0): 127.0.0.1:4150 removed: the connection fell silent",
                "the server: version 2 pushed in 1.5ms: 3 acknowledged, 1 failed",
                "ann at 127.0.0.1: a delete removed nothing",
                "the server: subscribed",
            ]
        );
    }
}
