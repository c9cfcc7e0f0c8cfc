//! A scan within each run of consecutive ranks on a node, an exscan of the runs' totals between their last ranks, and
//! one more reduction on every rank. Going by runs, not nodes, keeps rank order under any placement.
//!
//! Suits short and medium vectors on nodes with many ranks. Scratch: up to 3n.

use super::{Prefix, doubling};
use crate::{algorithm::Algorithm, builder::Builder, call::Call, peers::RankGroup, schedule::Order};

pub const HIERARCHICAL: Algorithm = Algorithm {
    build: |b, call, _| scan(b, call),
    cost: |m, _| {
        let joining = if m.nodes > 1.0 { m.inside().fan_out(1.0, m.inside().peers()) + m.reduce(m.bytes) } else { 0.0 };
        doubling::cost(&m.inside()) + doubling::cost(&m.between()) + joining
    },
    scratch: |x, _| x.vectors(4),
    keeps_order: true,
    summary: "Recursive doubling within each node, then between the nodes' totals",
};

fn scan(b: &mut Builder, call: &Call) {
    let (x, runs) = (Prefix::on_world(call), &call.topology.runs);
    let (run, output) = (runs.of(call.rank), x.output);
    let span = runs.span(run);
    let (rank_in_run, last_of) = (|member| span.start + member, |run| runs.span(run).end - 1);
    let group = RankGroup::new(span.len() as u32, call.rank - span.start, &rank_in_run);
    doubling::scan(b, Prefix { group, ..x });
    let has_a_result = x.inclusive || group.me > 0;

    if call.rank != last_of(run) {
        if run > 0 {
            b.chain(has_a_result.then_some(output), [(last_of(run), Order::IncomingLeft)], output);
        }
        return;
    }
    let total = match (x.inclusive, has_a_result) {
        (false, true) if run + 1 < runs.count() => {
            let total = b.scratch(output.len);
            b.reduce(output, x.input, total);
            b.end_round();
            total
        }
        (_, true) => output,
        (_, false) => x.input,
    };
    let before = if has_a_result && run > 0 { b.scratch(output.len) } else { output };
    let lasts = RankGroup::new(runs.count(), run, &last_of);
    doubling::scan(b, Prefix { group: lasts, inclusive: false, input: total, output: before });
    if run > 0 {
        b.send_to_all(group.others(), before);
        if has_a_result {
            b.reduce(before, output, output);
        }
    }
}
