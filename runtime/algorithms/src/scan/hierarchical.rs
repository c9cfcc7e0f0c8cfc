//! A scan within each run of consecutive ranks on a node, a scan of the runs' totals between their last ranks, and one
//! more reduction on every rank. Going by runs, not nodes, keeps rank order under any placement. All messages go to
//! higher ranks, so no rank waits for one that has nothing for it.
//!
//! Suits short and medium vectors on nodes with many ranks. Scratch: up to 4n.

use super::{Prefix, doubling};
use crate::{
    algorithm::{Algorithm, Parameters},
    builder::Builder,
    call::Call,
    cost::Model,
    peers::RankGroup,
    schedule::Order,
};

pub const HIERARCHICAL: Algorithm = Algorithm {
    build: |b, call, _| scan(b, call),
    cost,
    scratch: |x, _| x.vectors(4),
    keeps_order: true,
    summary: "Recursive doubling within each node, then between the nodes' totals",
};

fn cost(m: &Model, _: &Parameters) -> f64 {
    let (inside, mut lasts) = (m.on_a_node(m.run), m.between_runs());
    if m.nodes == 1.0 {
        return doubling::cost(&inside);
    }
    let joining = lasts.shift(1.0, 1.0, m.bytes) + inside.fan_out(1.0, inside.peers()) + m.reduce(m.bytes);
    lasts.ranks -= 1.0;
    doubling::cost(&inside) + doubling::cost(&lasts) + joining
}

fn scan(b: &mut Builder, call: &Call) {
    let (x, runs) = (Prefix::on_world(call), &call.topology.runs);
    let (run, output) = (runs.of(call.rank), x.output);
    let span = runs.span(run);
    let (rank_in_run, last_of) = (|member| span.start + member, |run| runs.span(run).end - 1);
    let group = RankGroup::new(span.len() as u32, call.rank - span.start, &rank_in_run);
    doubling::scan(b, Prefix { group, ..x });
    let has_a_result = x.inclusive || group.me > 0;

    if call.rank == last_of(run) && run + 1 < runs.count() {
        let total = match (x.inclusive, has_a_result) {
            (false, true) => {
                let total = b.scratch(output.len);
                b.reduce(output, x.input, total);
                b.end_round();
                total
            }
            (true, _) => output,
            (false, false) => x.input,
        };
        let so_far = if run == 0 { total } else { b.scratch(total.len) };
        let lasts = RankGroup::new(runs.count() - 1, run, &last_of);
        doubling::scan(b, Prefix { group: lasts, inclusive: true, input: total, output: so_far });
        b.send(call.rank + 1, so_far);
    }
    if run == 0 {
        return;
    }
    if group.me > 0 {
        b.receive_reduce(span.start, Order::IncomingLeft, output, output);
        return;
    }
    let before = if has_a_result { b.scratch(output.len) } else { output };
    b.receive(call.rank - 1, before);
    b.end_round();
    b.send_to_all(group.others(), before);
    if has_a_result {
        b.reduce(before, output, output);
    }
}
