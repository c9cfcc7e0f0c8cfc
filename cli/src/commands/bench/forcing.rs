//! The variables with which each host is made to run one of its own algorithms.

use crate::vendors::{Release, parse_release};
use anyhow::bail;
use colltune_algorithms::{
    Preset, Transport, presets_for,
    vendor::{MpichAlgorithm, Vendor, to_intel, to_mpich, to_open_mpi},
};
use colltune_tunefmt::{Collective, NATIVE, Platform, Shape};

/// An algorithm of the host, under the name of the preset that `colltune export` turns back into it.
#[derive(Clone, Debug)]
pub struct HostAlgorithm {
    pub name: &'static str,
    pub variables: Vec<(String, String)>,
}

pub struct Forcing {
    pub vendor: Vendor,
    release: Release,
}

impl Forcing {
    pub fn of(platform: &Platform) -> anyhow::Result<Self> {
        let Some(vendor) = Vendor::ALL.into_iter().find(|vendor| vendor.to_string() == platform.host) else {
            bail!("--host-algorithms knows Intel MPI, Open MPI and MPICH, and this is {}", platform.host);
        };
        Ok(Self { vendor, release: parse_release(&platform.host_version).unwrap_or((0, 0)) })
    }

    /// The host's own choice, then each of its algorithms that has a preset's name.
    pub fn algorithms(&self, collective: Collective, shape: Shape) -> Vec<HostAlgorithm> {
        let mut presets: Vec<_> = presets_for(collective.kind).iter().filter(|preset| !preset.is_native()).collect();
        presets.sort_by_key(|preset| preset.transport != Transport::PointToPoint);
        let mut algorithms = vec![HostAlgorithm { name: NATIVE, variables: Vec::new() }];
        for preset in presets {
            let variables = self.variables(collective, preset, shape);
            let fresh = variables.filter(|variables| algorithms.iter().all(|known| known.variables != *variables));
            algorithms.extend(fresh.map(|variables| HostAlgorithm { name: preset.name, variables }));
        }
        algorithms
    }

    fn variables(&self, collective: Collective, preset: &Preset, shape: Shape) -> Option<Vec<(String, String)>> {
        let upper = collective.to_string().to_ascii_uppercase();
        match self.vendor {
            Vendor::Intel => {
                Some(vec![(format!("I_MPI_ADJUST_{upper}"), to_intel(preset, collective.nonblocking)?.to_string())])
            }
            _ if collective.nonblocking => None,
            Vendor::OpenMpi => {
                let algorithm = to_open_mpi(preset).filter(|algorithm| algorithm.since <= self.release.0)?;
                let option = |suffix, value: u32| {
                    (format!("OMPI_MCA_coll_tuned_{collective}_algorithm{suffix}"), value.to_string())
                };
                let mut variables = vec![option("", algorithm.id), option("_segmentsize", algorithm.segment_bytes)];
                if algorithm.fan_out > 0 {
                    variables.extend(["_tree_fanout", "_chain_fanout"].map(|name| option(name, algorithm.fan_out)));
                }
                variables.push(("OMPI_MCA_coll_tuned_use_dynamic_rules".into(), "1".into()));
                // From 5.0 the han component outranks tuned across nodes.
                variables.extend((shape.nodes > 1).then(|| ("OMPI_MCA_coll".into(), "^han".into())));
                Some(variables)
            }
            Vendor::Mpich => {
                let algorithm = to_mpich(preset).filter(|algorithm| algorithm.since <= self.release)?;
                let name = match algorithm.name {
                    "dissemination" if self.release >= (4, 1) => return None,
                    name => name.to_owned(),
                };
                let choice = [("INTRA_ALGORITHM".into(), name), ("DEVICE_COLLECTIVE".into(), "0".into())];
                let all = choice.into_iter().chain(mpich_parameters(&algorithm));
                Some(all.map(|(name, value)| (format!("MPIR_CVAR_{upper}_{name}"), value)).collect())
            }
        }
    }
}

fn mpich_parameters(algorithm: &MpichAlgorithm) -> impl Iterator<Item = (String, String)> {
    let family = match algorithm.name {
        "pipelined_tree" => "TREE".into(),
        "k_brucks" => "BRUCKS".into(),
        "k_dissemination" => "DISSEM".into(),
        "recexch_doubling" => "RECEXCH".into(),
        name => name.to_ascii_uppercase(),
    };
    algorithm.parameters.iter().map(move |&(key, value)| match key {
        "k" => (format!("{family}_KVAL"), value.to_string()),
        "tree_type" => (format!("{family}_TYPE"), if value == 0 { "kary" } else { "knomial_1" }.into()),
        "chunk_size" => (format!("{family}_PIPELINE_CHUNK_SIZE"), value.to_string()),
        other => (format!("{family}_{}", other.to_ascii_uppercase()), value.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(host: &str, version: &str, collective: &str) -> Vec<String> {
        let forcing = Forcing::of(&Platform::new("", host, version));
        let algorithms = forcing.unwrap().algorithms(collective.parse().unwrap(), Shape::one_node(4));
        algorithms
            .into_iter()
            .flat_map(|found| found.variables)
            .map(|(name, value)| format!("{name}={value}"))
            .collect()
    }

    #[test]
    fn a_release_is_asked_only_for_what_it_has() {
        let ring = "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM=ring".to_owned();
        assert!(settings("MPICH", "5.0.2", "allreduce").contains(&ring));
        assert!(!settings("MPICH", "4.0.2", "allreduce").contains(&ring));
        assert!(settings("Open MPI", "4.1.4", "bcast").contains(&"OMPI_MCA_coll_tuned_bcast_algorithm=6".into()));
        assert!(settings("Open MPI", "4.1.4", "ibcast").is_empty());
        assert!(settings("Intel MPI", "2021.18", "ibcast").contains(&"I_MPI_ADJUST_IBCAST=1".into()));
    }
}
