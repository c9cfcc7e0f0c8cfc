//! Each rank takes one block of every rank's vector, works out all P prefixes of that block, and sends them back.
//!
//! Each rank moves 2n and reduces n whatever P is, all at the same time: suits long vectors in shared memory.
//! Scratch: one slice.

use super::Prefix;
use crate::{
    algorithm::Algorithm,
    blocks::{Blocks, slice_bytes},
    builder::Builder,
    schedule::Region,
};

pub const SPLIT: Algorithm = Algorithm {
    build: |b, call, p| {
        let x = Prefix::on_world(call);
        let slices = Blocks::slices(call.bytes, call.unit, slice_bytes(p.segment, x.group.size), x.group.size);
        for slice in 0..slices.count() {
            let x = Prefix { input: slices.one(x.input, slice), output: slices.one(x.output, slice), ..x };
            b.phase(|b| scan(b, x, &Blocks::split(x.input.len, call.unit, x.group.size)));
        }
    },
    cost: |m, p| {
        m.sliced(slice_bytes(p.segment, m.ranks as u32) as f64, |m| {
            2.0 * m.talk(1.0, m.peers(), m.others()) + m.reduce(m.others()) + m.reread(m.bytes)
        })
    },
    scratch: |x, p| x.slice(slice_bytes(p.segment, x.ranks as u32)).share(x.ranks).blocks(x.ranks),
    keeps_order: true,
    summary: "Each rank works out all ranks' prefixes for one block of the vector",
};

fn scan(b: &mut Builder, Prefix { group, inclusive, input, output }: Prefix, blocks: &Blocks) {
    let own = blocks.one(input, group.me);
    let spaces = b.scratch(own.len * u64::from(group.size));
    let space = |member: u32| spaces.part(own.len * u64::from(member), own.len);
    let operand = |member| if member == group.me { own } else { space(member) };
    let prefix = |last_member| if last_member == 0 { operand(0) } else { space(last_member) };
    let contributors = group.size - u32::from(!inclusive);
    // A member with no block of its own deals only with those that have one.
    let served = if own.len > 0 { group.size } else { 0 };
    if group.me < contributors {
        for to in group.distances_on_to(blocks.filled()).map(|distance| group.after(distance)) {
            b.send(group.rank(to), blocks.one(input, to));
        }
    }
    for from in (1..served).map(|distance| group.before(distance)).filter(|&from| from < contributors) {
        b.receive(group.rank(from), space(from));
    }
    b.end_round();
    (1..contributors.min(served)).for_each(|member| b.reduce(prefix(member - 1), operand(member), space(member)));
    b.end_round();

    let result = |member: u32| if member == 0 { Region::NOTHING } else { prefix(member - u32::from(!inclusive)) };
    (1..served).map(|distance| group.after(distance)).for_each(|to| b.send(group.rank(to), result(to)));
    if group.me > 0 {
        for from in group.distances_back_to(blocks.filled()).map(|distance| group.before(distance)) {
            b.receive(group.rank(from), blocks.one(output, from));
        }
    }
    match group.me {
        0 if inclusive => b.copy(input, output),
        0 => {}
        me => b.copy(result(me), blocks.one(output, me)),
    }
}
