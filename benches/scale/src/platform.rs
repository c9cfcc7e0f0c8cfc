//! The simulated machines. The selectors and the presets pay these same costs.

/// 100 Gbit/s in each direction of a link.
pub const LINK_BYTES_PER_SECOND: f64 = 12.5e9;
/// A message crosses at least two links, and four between the leaves of the fat tree.
pub const LINK_SECONDS: f64 = 400e-9;
/// Messages within a node do not slow each other.
pub const NODE_BYTES_PER_SECOND: f64 = 8e9;
pub const NODE_SECONDS: f64 = 200e-9;
/// What it takes of a rank's own time to send a message, or to receive an eager one.
pub const MESSAGE_SECONDS: f64 = 150e-9;
pub const REDUCE_SECONDS_PER_BYTE: f64 = 0.05e-9;
/// What it takes a preset that bundles to enclose, pack, unpack or deliver one block.
pub const SLOT_SECONDS: f64 = 3e-9;
/// Shorter messages leave without waiting for their receive.
pub const EAGER_BYTES: u64 = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Platform {
    FatTree,
    Dragonfly,
}

impl Platform {
    pub const ALL: [Self; 2] = [Self::FatTree, Self::Dragonfly];

    pub fn name(self) -> &'static str {
        match self {
            Self::FatTree => "fat-tree",
            Self::Dragonfly => "dragonfly",
        }
    }

    /// The nodes of a leaf switch or a dragonfly's group, and the links that leave it.
    pub fn group(self, nodes: u32) -> (u32, u32) {
        match self {
            Self::FatTree => (8, 4),
            Self::Dragonfly => {
                let group = if nodes <= 64 { 4 * nodes.div_ceil(16) } else { 16 * nodes.div_ceil(64) };
                (group, 3 * group.div_ceil(6))
            }
        }
    }

    /// SimGrid's description of the least such machine that has `nodes`, which are named `node0` and so on.
    pub fn xml(self, nodes: u32) -> String {
        let (topology, parameters, hosts) = match self {
            // Eight nodes and four uplinks on each leaf switch.
            Self::FatTree => {
                let leaves = nodes.div_ceil(8).max(2);
                ("FAT_TREE", format!("2;8,{leaves};1,4;1,1"), 8 * leaves)
            }
            // Four groups of chassis with four routers each. A group has a global link for about every two nodes.
            Self::Dragonfly => {
                let (group, links) = self.group(nodes);
                let (hosts, on_a_router) = (4 * group, (group / 4).min(4));
                let (chassis, global, local) = (group / (4 * on_a_router), links / 3, (hosts / 32).max(2));
                ("DRAGONFLY", format!("4,{global};{chassis},{local};4,{local};{on_a_router}"), hosts)
            }
        };
        let last = hosts - 1;
        format!(
            r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="machine" prefix="node" suffix="" radical="0-{last}" speed="1Gf" sharing_policy="SPLITDUPLEX"
    topology="{topology}" topo_parameters="{parameters}" bw="{LINK_BYTES_PER_SECOND}Bps" lat="{LINK_SECONDS}s"
    loopback_bw="{NODE_BYTES_PER_SECOND}Bps" loopback_lat="{NODE_SECONDS}s"/>
</platform>
"#
        )
    }
}

/// SimGrid's settings: plain bandwidth sharing, with none of its corrections for TCP and Ethernet.
pub fn settings() -> Vec<String> {
    let fixed = [
        "network/model:CM02",
        "network/crosstraffic:0",
        "network/TCP-gamma:0",
        "surf/precision:1e-8",
        "maxmin/precision:1e-3",
        "smpi/simulate-computation:no",
        "smpi/host-speed:1Gf",
        "contexts/stack-size:256",
    ];
    let overheads = ["os", "ois", "or"].map(|overhead| format!("smpi/{overhead}:0:{MESSAGE_SECONDS}:0"));
    let limits = ["async-small-thresh", "send-is-detached-thresh"].map(|limit| format!("smpi/{limit}:{EAGER_BYTES}"));
    fixed.map(String::from).into_iter().chain(overheads).chain(limits).collect()
}
