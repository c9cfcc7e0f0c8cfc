//! The presets that bundle, on real bytes. A bundle's length depends on other ranks' counts, which the symbolic checker
//! cannot follow; it checks the same algorithms as presets of alltoall, gather and scatter.

use colltune_algorithms::{Call, OverlongBlock, Player, Preset, Topology, find, presets_for, rehearse};
use colltune_tests::checker::Layout;
use colltune_tunefmt::Kind::{self, *};

const KINDS: [Kind; 4] = [Alltoallv, Alltoallw, Gatherv, Scatterv];
const UNTOUCHED: u8 = 0xEE;

#[derive(Clone, Copy, Debug)]
enum Counts {
    Empty,
    /// A fifth are empty.
    Short,
    /// Nearly all are empty, and a few of the others are long.
    Sparse,
    /// Empty, short and long, with some on either side of each limit that a communicator may have.
    Mixed,
}

#[derive(Clone, Copy)]
struct Exchange<'a> {
    kind: Kind,
    topology: &'a Topology,
    root: u32,
    counts: Counts,
    in_place: bool,
    /// The bytes by which every block's room exceeds it, as hosts allow.
    slack: i64,
}

fn scrambled(a: u32, b: u32) -> u64 {
    let word = (u64::from(a) << 32 | u64::from(b)).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 20
}

impl<'a> Exchange<'a> {
    fn new(kind: Kind, topology: &'a Topology, counts: Counts) -> Self {
        Self { kind, topology, root: 0, counts, in_place: false, slack: 0 }
    }

    fn len(&self, from: u32, to: u32) -> usize {
        let draw = if self.in_place { scrambled(from.min(to), from.max(to)) } else { scrambled(from, to) } as usize;
        match (self.counts, draw % 5) {
            (Counts::Empty, _) | (_, 0) => 0,
            (Counts::Short, _) => 1 + draw / 5 % 9,
            (Counts::Sparse, _) => [1, 70, 5000].get(draw / 5 % 200).copied().unwrap_or(0),
            (Counts::Mixed, 1) => [64, 65, 250, 251, 1024, 1025, 65_535, 65_537][draw / 5 % 8],
            (Counts::Mixed, _) => draw / 5 % if self.kind.has_root() { 300 } else { 1200 },
        }
    }

    fn block(&self, from: u32, to: u32) -> Vec<u8> {
        let start = scrambled(to, from);
        (0..self.len(from, to)).map(|at| (start >> (at % 5 * 8)) as u8 ^ (at / 5) as u8).collect()
    }

    /// The ranks that this one has a block for, and a block from.
    fn peers(&self, rank: u32) -> [Vec<u32>; 2] {
        let everyone: Vec<u32> = (0..self.topology.ranks()).collect();
        let on_root = if rank == self.root { everyone.clone() } else { Vec::new() };
        let the_root = if rank == self.root && self.in_place { Vec::new() } else { vec![self.root] };
        match self.kind {
            Gatherv => [the_root, on_root],
            Scatterv => [on_root, the_root],
            _ => [if self.in_place { Vec::new() } else { everyone.clone() }, everyone],
        }
    }

    fn room(&self, from: u32, to: u32) -> Vec<u8> {
        match self.in_place && self.kind != Scatterv && (self.kind != Gatherv || from == to) {
            true => self.block(to, from),
            false if from == to => vec![UNTOUCHED; self.len(from, to)],
            false => vec![UNTOUCHED; self.len(from, to).saturating_add_signed(self.slack as isize)],
        }
    }

    fn player(&self, preset: &Preset, rank: u32) -> Player {
        let (Self { kind, topology, root, .. }, [readers, sources]) = (*self, self.peers(rank));
        let blocks: [Vec<Vec<u8>>; 2] = [
            readers.iter().map(|&to| self.block(rank, to)).collect(),
            sources.iter().map(|&from| self.room(from, rank)).collect(),
        ];
        let [sent, received] = &blocks.each_ref().map(|all| all.iter().map(|it| it.len() as u64).collect::<Vec<_>>());
        let in_place = self.in_place && (!kind.has_root() || rank == root);
        let (send_blocks, receive_blocks) = (if in_place && !kind.has_root() { received } else { sent }, received);
        let (bytes, unit, neighbors) = (0, 1, None);
        let call = Call { kind, rank, topology, root, bytes, unit, in_place, send_blocks, receive_blocks, neighbors };
        Player::new(preset, &call, blocks)
    }

    fn play(&self, preset: &Preset) -> Result<Vec<Player>, OverlongBlock> {
        let mut players: Vec<Player> = (0..self.topology.ranks()).map(|rank| self.player(preset, rank)).collect();
        assert!(rehearse(&mut players)?, "{} deadlocks", self.describe(preset));
        Ok(players)
    }

    fn describe(&self, preset: &Preset) -> String {
        let Self { kind, root, counts, in_place, slack, .. } = self;
        let shape = self.topology.shape();
        format!(
            "{} {}, {counts:?}, root {root}, in place {in_place}, slack {slack}, {shape:?}",
            kind.name(),
            preset.name
        )
    }

    fn check(&self, wanted: impl Fn(&Preset) -> bool) {
        for preset in presets_for(self.kind).iter().filter(|preset| preset.bundles() && wanted(preset)) {
            for (player, rank) in self.play(preset).unwrap().iter().zip(0..) {
                let [_, sources] = self.peers(rank);
                assert_eq!(player.received_blocks().len(), sources.len());
                for (got, from) in player.received_blocks().iter().zip(sources) {
                    let mut expected = self.block(from, rank);
                    expected.resize(got.len(), UNTOUCHED);
                    assert!(*got == expected, "{}: the block from {from} to {rank}", self.describe(preset));
                }
                let longest = player.received_blocks().iter().map(Vec::len).max().unwrap_or(0);
                let bound = preset.scratch_bytes(self.topology.shape(), longest as u64);
                assert!(player.scratch_bytes() <= bound, "{}: scratch on {rank}", self.describe(preset));
            }
        }
    }
}

#[test]
fn every_block_arrives_at_1_to_33_ranks() {
    for ranks in 1..=33 {
        for (layout, turn) in Layout::ALL.into_iter().zip(ranks..) {
            let topology = layout.topology(ranks);
            for (kind, turn) in KINDS.into_iter().zip(turn..) {
                let counts = match turn % 3 {
                    _ if kind.has_root() || ranks <= 12 || turn % 8 == 0 => Counts::Mixed,
                    0 => Counts::Sparse,
                    _ => Counts::Short,
                };
                let (root, in_place) = (turn * 7 % ranks, (turn + ranks / 2) % 2 == 1);
                Exchange { root, in_place, ..Exchange::new(kind, &topology, counts) }.check(|_| true);
            }
        }
    }
}

#[test]
fn every_block_arrives_on_uneven_nodes_of_several_teams() {
    let topology = uneven(&[40, 1, 17, 33]);
    for (kind, in_place) in KINDS.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        for counts in [Counts::Empty, Counts::Short, Counts::Sparse] {
            Exchange { root: 50, in_place, ..Exchange::new(kind, &topology, counts) }.check(Preset::is_hierarchical);
        }
    }
}

#[test]
#[ignore = "takes a minute"]
fn every_block_arrives_at_1000_ranks() {
    let layouts = [(Layout::Scattered, Counts::Short, false), (Layout::Blocked, Counts::Sparse, true)];
    for (layout, counts, in_place) in layouts {
        for kind in KINDS {
            Exchange { root: 333, in_place, ..Exchange::new(kind, &layout.topology(1000), counts) }.check(|_| true);
        }
    }
}

/// Ranks are dealt out to the nodes in turn, as long as those have room.
fn uneven(widths: &[u32]) -> Topology {
    let nodes_with_room = |core| widths.iter().zip(0..).filter(move |&(&width, _)| core < width).map(|(_, node)| node);
    let nodes = (0..*widths.iter().max().unwrap()).flat_map(nodes_with_room);
    Topology::new(nodes.map(|node| colltune_algorithms::Place { node, ..Default::default() }).collect())
}

#[test]
fn a_block_may_be_shorter_than_its_room_even_if_only_the_room_is_long() {
    let topology = Layout::Scattered.topology(11);
    for (kind, slack) in KINDS.into_iter().flat_map(|kind| [(kind, 1), (kind, 2000)]) {
        Exchange { root: 4, slack, ..Exchange::new(kind, &topology, Counts::Mixed) }.check(|_| true);
    }
}

#[test]
fn a_block_that_is_longer_than_its_room_is_reported() {
    let topology = Layout::Blocked.topology(9);
    for kind in KINDS {
        let exchange = Exchange { slack: -1, ..Exchange::new(kind, &topology, Counts::Short) };
        let overflow = exchange.play(find(kind, "hier-leaders-4").or(find(kind, "hier-tree")).unwrap()).err().unwrap();
        assert_eq!(overflow.len, overflow.room + 1, "{}", kind.name());
    }
}

#[test]
fn short_blocks_make_one_message_for_each_pair_of_nodes_and_long_ones_go_straight() {
    let topology = uneven(&[5, 3, 4]);
    let crossing = |counts| {
        let players = Exchange::new(Alltoallv, &topology, counts).play(find(Alltoallv, "hier-leaders-4").unwrap());
        let sends_of = |(player, rank): (&Player, u32)| {
            let sends = player.played.iter().flat_map(|round| &round.sends);
            sends.filter(|&&(to, _)| !topology.same_node(rank, to)).count()
        };
        players.unwrap().iter().zip(0..).map(sends_of).sum::<usize>()
    };
    let (mixed, pairs) = (Exchange::new(Alltoallv, &topology, Counts::Mixed), (0..144).map(|at| (at / 12, at % 12)));
    let long = pairs.filter(|&(from, to)| !topology.same_node(from, to) && mixed.len(from, to) > 1024).count();
    assert!(long > 0);
    assert_eq!([Counts::Short, Counts::Mixed].map(crossing), [6, 6 + long]);
}

#[test]
fn a_gatherv_or_scatterv_has_no_bundle_that_a_host_would_hold_back() {
    let topology = Layout::Blocked.topology(400);
    for preset in [Gatherv, Scatterv].into_iter().flat_map(presets_for).filter(|preset| preset.bundles()) {
        let exchange = Exchange::new(preset.kind, &topology, Counts::Mixed);
        for (player, rank) in exchange.play(preset).unwrap().iter().zip(0..) {
            for &(to, len) in player.played.iter().flat_map(|round| &round.sends) {
                assert!(len <= 4032 || len == exchange.len(rank, to) as u64, "{}: {len} bytes", preset.name);
            }
        }
    }
}

#[test]
fn no_preset_that_bundles_runs_unmeasured() {
    for preset in KINDS.into_iter().flat_map(presets_for) {
        let topology = Layout::Blocked.topology(9);
        let is_silent = |player: &Player| player.played.iter().all(|round| round.sends.is_empty());
        let players = Exchange::new(preset.kind, &topology, Counts::Empty).play(preset).unwrap();
        assert_eq!(preset.is_safe_unmeasured(), players.iter().all(is_silent), "{}", preset.name);
    }
}
