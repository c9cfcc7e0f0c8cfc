//! The prefix passes from each rank to the next, with segments following each other.
//!
//! Each rank reads and reduces the vector once, but the last waits for P - 1 steps: suits long vectors, in segments.
//! Rank 0 copies each segment while it is in cache from being sent. Scratch: two segments for exscan.

use super::Prefix;
use crate::{
    algorithm::Algorithm,
    blocks::Blocks,
    builder::Builder,
    cost::Layer,
    peers::{Pattern, Tree},
    schedule::{Order, Region},
};
use colltune_tunefmt::Kind;

pub const LINEAR: Algorithm = Algorithm {
    build: |b, call, p| scan(b, Prefix::on_world(call), &call.segments(p.segment)),
    cost: |m, p| {
        let (chain, segments) = (Layer::of(Tree::plain(Pattern::Chains(1)), m), m.segments(p.segment.into()));
        Layer::pipeline(chain, segments, Layer::up) + if segments > 1.0 { 0.0 } else { m.reread(m.bytes) }
    },
    scratch: |x, p| match x.kind {
        Kind::Exscan => x.segment(p.segment.into()).blocks(2).saturating_add(x.vectors(1)),
        _ => 0,
    },
    keeps_order: true,
    summary: "The prefix passes from each rank to the next",
};

fn scan(b: &mut Builder, Prefix { group, inclusive, input, output }: Prefix, segments: &Blocks) {
    let previous = group.me.checked_sub(1).map(|member| group.rank(member));
    let next = (group.me + 1 < group.size).then(|| group.rank(group.me + 1));
    // An exclusive result is not what the next rank needs: that takes a stage and a space of its own.
    let has_a_stage = !inclusive && previous.is_some() && next.is_some();
    let spaces = [0, 1].map(|segment| if has_a_stage { b.scratch(segments.len_of(segment)) } else { Region::NOTHING });
    let (own, result) = (|segment| segments.one(input, segment), |segment| segments.one(output, segment));
    let onward = |segment: u32| match previous {
        None => own(segment),
        Some(_) if inclusive => result(segment),
        Some(_) => spaces[segment as usize % 2].part(0, segments.len_of(segment)),
    };
    let lag = i64::from(previous.is_some()) + i64::from(has_a_stage);
    for time in 0..i64::from(segments.count()) + lag {
        if let Some((next, segment)) = next.zip(segments.index(time - lag)) {
            b.send(next, onward(segment));
        }
        match (segments.index(time), previous) {
            (Some(at), Some(from)) if inclusive => b.receive_reduce(from, Order::IncomingLeft, own(at), result(at)),
            (Some(at), Some(from)) => b.receive(from, result(at)),
            (Some(at), None) if inclusive => b.copy(own(at), result(at)),
            _ => {}
        }
        if let Some(at) = segments.index(time - 1).filter(|_| has_a_stage) {
            b.reduce(result(at), own(at), onward(at));
        }
        b.end_round();
    }
}
