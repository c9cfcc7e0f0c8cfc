//! What the cost model says of a preset.

use crate::{
    cost::{Assumptions, Model, Network},
    preset::Preset,
    table::{find, presets_for},
    topology::{Packing, Topology},
    transport::Transport,
};
use colltune_tunefmt::{Kind, Shape};

const CALL_NS: f64 = 20.0;

#[derive(Clone, Copy)]
pub struct Prediction {
    pub ns: f64,
    pub longest_message: f64,
    /// The most ranks of its node that a rank deals with in one phase.
    pub widest_fan: f64,
}

impl Prediction {
    pub fn of(preset: &Preset, packing: Packing, bytes: u64, network: Network) -> Self {
        let assumptions = Assumptions::new(preset.transport, packing, network);
        let (model, parameters) = (&Model::new(preset.kind, bytes, &assumptions), &preset.parameters);
        let ns = CALL_NS
            + match &preset.bundler {
                Some(bundler) => bundler.cost(preset.algorithm, preset.kind, packing.shape, model, parameters),
                None => (preset.algorithm.cost)(model, parameters),
            };
        Self { ns, longest_message: assumptions.longest_message.get(), widest_fan: assumptions.widest_fan.get() }
    }
}

impl Preset {
    /// The cost model's guess at the time of a call of `bytes`, as [`Kind`] defines the size, with consecutive ranks
    /// on nodes of a typical build. In alltoallv, alltoallw, gatherv and scatterv it is a typical block, or 0 if none is
    /// known. The host is taken to choose the best point-to-point algorithm that bundles nothing.
    pub fn estimate_ns(&self, shape: Shape, bytes: u64) -> f64 {
        self.estimate(Packing::typical(shape), bytes, Network::FITTED)
    }

    /// The same for ranks whose places are known, on another network.
    pub fn estimate_ns_on(&self, topology: &Topology, bytes: u64, network: Network) -> f64 {
        self.estimate(topology.packing, bytes, network)
    }

    fn estimate(&self, packing: Packing, bytes: u64, network: Network) -> f64 {
        let ns = |preset| Prediction::of(preset, packing, bytes, network).ns;
        if !self.is_native() {
            return ns(self);
        }
        let flat = presets_for(self.kind)
            .iter()
            .filter(|preset| preset.transport == Transport::PointToPoint && !preset.bundles());
        flat.map(ns).fold(f64::INFINITY, f64::min)
    }
}

/// [`Preset::estimate_ns`], if the name is one of ours.
pub fn estimate_by_name(kind: Kind, name: &str, shape: Shape, bytes: u64) -> Option<f64> {
    find(kind, name).map(|preset| preset.estimate_ns(shape, bytes))
}
