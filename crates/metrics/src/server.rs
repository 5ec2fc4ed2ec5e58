//! This node as a whole: requests, pushes, clients, Raft and the process.

use std::fs;

use rollcall_node::Node;
use rollcall_node::naming::{ClientCounts, Naming};
use rollcall_registry::journal::SubjectKind;

use crate::exposition::Exposition;

const PUSHED: [(&str, SubjectKind); 2] = [("service", SubjectKind::Service), ("config", SubjectKind::Config)];
const REGISTERED: [(&str, SubjectKind); 2] = [("service", SubjectKind::Service), ("topic", SubjectKind::Topic)];
/// The unit of times in `/proc`, on every architecture that Rust builds for.
const TICKS_PER_SECOND: f64 = 100.0;

pub(crate) fn write(out: &mut Exposition, naming: &Naming, started_epoch_ms: u64) {
    let node = naming.node();
    out.gauge("rollcall_build_info", "The release.").sample(&[("version", env!("CARGO_PKG_VERSION"))], 1);
    out.counter("rollcall_requests_total", "Requests answered.");
    node.requests().for_each(|protocol, operation, outcome, count| {
        out.sample(&[("protocol", protocol), ("operation", operation), ("outcome", outcome)], count);
    });
    let ClientCounts { connections, leases, durable } = naming.client_counts();
    out.gauge("rollcall_clients", "Nacos clients on this node.")
        .sample(&[("kind", "connection")], connections)
        .sample(&[("kind", "lease")], leases)
        .sample(&[("kind", "durable")], durable);
    changes(out, node);
    raft(out, node);
    process(out, started_epoch_ms);
}

fn changes(out: &mut Exposition, node: &Node) {
    let meters = node.journal().meters();
    out.histogram("rollcall_push_latency_seconds", "From a change on this node until a subscriber acknowledged it.");
    for (label, kind) in PUSHED {
        out.latencies(("kind", label), &meters.push_latency(kind));
    }
    out.counter("rollcall_push_failures_total", "Pushes that timed out or were refused.");
    for (label, kind) in PUSHED {
        out.sample(&[("kind", label)], meters.failed_pushes(kind));
    }
    out.counter("rollcall_registrations_total", "Instances, and topics of an nsqd, that were registered on this node.");
    for (label, kind) in REGISTERED {
        out.sample(&[("kind", label)], meters.registrations(kind));
    }
    out.counter("rollcall_removals_total", "Instances, and topics of an nsqd, that this node removed.");
    for (label, kind) in REGISTERED {
        for (cause, count) in meters.removals(kind) {
            out.sample(&[("kind", label), ("cause", cause)], count);
        }
    }
}

/// A standalone server counts as a cluster of one, which has no log to speak of.
fn raft(out: &mut Exposition, node: &Node) {
    let (store, members) = (node.store(), node.cluster().members());
    let (in_contact, has_leader) = store.member().map_or((1, true), |member| {
        let is_led = member.leader().is_some();
        member.peers().view(|view| (1 + view.fellows().count(), is_led && view.has_quorum()))
    });
    out.gauge("rollcall_cluster_members", "Members of the cluster.").sample(&[], members.len());
    out.gauge("rollcall_cluster_members_in_contact", "Members that this node hears, itself included.")
        .sample(&[], in_contact);
    out.gauge("rollcall_raft_has_leader", "1 if this node knows a leader and reaches a majority.")
        .sample(&[], u8::from(has_leader));
    out.gauge("rollcall_raft_is_leader", "1 on the leader.").sample(&[], u8::from(has_leader && store.leads()));
    out.gauge("rollcall_store_healthy", "0 while the disk is full, and after it has failed.")
        .sample(&[], u8::from(store.is_healthy()));
    out.counter("rollcall_store_commits_total", "Durable transactions since the store was made.")
        .sample(&[], store.revision());
    if let Some(progress) = store.member().map(|member| member.progress()) {
        out.gauge("rollcall_raft_term", "Term of the last log entry. It rises with each new leader.")
            .sample(&[], progress.term);
        out.gauge("rollcall_raft_last_index", "Index of the last log entry.").sample(&[], progress.index);
        out.gauge("rollcall_raft_applied_index", "Index of the last applied entry.").sample(&[], progress.applied);
    }
}

/// Where there is no `/proc`, only the start time is given.
fn process(out: &mut Exposition, started_epoch_ms: u64) {
    out.gauge("process_start_time_seconds", "When the server began to serve.").sample(&[], started_epoch_ms / 1000);
    let read = |name| fs::read_to_string(format!("/proc/self/{name}")).unwrap_or_default();
    let (stat, status) = (read("stat"), read("status"));
    if let Some((_, after_name)) = stat.rsplit_once(')') {
        let user_and_kernel = after_name.split_whitespace().skip(11).take(2).flat_map(str::parse::<f64>);
        out.counter("process_cpu_seconds_total", "User and kernel time.")
            .sample(&[], user_and_kernel.sum::<f64>() / TICKS_PER_SECOND);
    }
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    if let Some(Ok(kibibytes)) = resident.map(|figure| figure.trim().parse::<u64>()) {
        out.gauge("process_resident_memory_bytes", "Resident memory.").sample(&[], kibibytes * 1024);
    }
}
