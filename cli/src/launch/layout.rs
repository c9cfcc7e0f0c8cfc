//! Asks a launcher for a number of ranks and their places, in place of what its line says.

use super::{launcher::Launcher, line::Line};

/// What is `None` stays as the line has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RankLayout {
    pub ranks: Option<u32>,
    pub ranks_per_node: Option<u32>,
}

impl Line {
    /// Does nothing where the launcher is out of sight.
    pub fn set_layout(&mut self, layout: RankLayout) {
        let Some(launcher) = self.launcher() else { return };
        if let Some(ranks) = layout.ranks {
            self.remove_options(&["c", "n", "np", "ntasks"]);
            self.add_options(["-n".into(), ranks.to_string()]);
        }
        let Some(count) = layout.ranks_per_node else { return };
        match launcher {
            Launcher::Hydra => {
                self.remove_options(&["ppn", "perhost", "grr"]);
                self.add_options(["-ppn".into(), count.to_string()]);
            }
            Launcher::OpenMpi => {
                let modifiers = self.option_value(&["map-by"]).map(|policy| modifiers_of(&policy.to_string_lossy()));
                let policies =
                    ["N", "bycore", "bynode", "byslot", "map-by", "npernode", "npersocket", "pernode", "ppr"];
                self.remove_options(&policies);
                self.add_options(["--map-by".into(), format!("ppr:{count}:node{}", modifiers.unwrap_or_default())]);
            }
            Launcher::Microsoft => {
                self.remove_options(&["cores"]);
                self.add_options(["-cores".into(), count.to_string()]);
            }
            Launcher::Srun => {
                self.remove_options(&["ntasks-per-node", "tasks-per-node"]);
                self.add_options([format!("--ntasks-per-node={count}")]);
                // Otherwise srun spreads the ranks over all the nodes that it has.
                if let Some(ranks) = layout.ranks {
                    self.remove_options(&["nodes"]);
                    self.add_options([format!("--nodes={}", ranks.div_ceil(count))]);
                }
            }
        }
    }
}

/// The `:PE=4` of Open MPI's `socket:PE=4` or `ppr:2:socket:PE=4`. `SPAN` has no meaning for whole nodes.
fn modifiers_of(policy: &str) -> String {
    let policy_parts = if policy.to_ascii_lowercase().starts_with("ppr:") { 3 } else { 1 };
    let mut modifiers = String::new();
    for part in policy.split(':').skip(policy_parts) {
        let kept: Vec<_> = part.split(',').filter(|modifier| !modifier.eq_ignore_ascii_case("span")).collect();
        if !kept.is_empty() {
            modifiers += &format!(":{}", kept.join(","));
        }
    }
    modifiers
}

#[cfg(test)]
mod tests {
    use super::{Launcher::*, *};

    #[test]
    fn a_layout_replaces_the_lines_own() {
        for (launcher, before, after) in [
            (Hydra, "mpiexec -np 2 -ppn 1 -l sh", "mpiexec -ppn 4 -n 8 -l sh"),
            (OpenMpi, "mpirun -c 2 --map-by core sh -n 2", "mpirun --map-by ppr:4:node -n 8 sh -n 2"),
            (OpenMpi, "mpirun --map-by socket:span,PE=2", "mpirun --map-by ppr:4:node:PE=2 -n 8"),
            (OpenMpi, "mpirun --map-by=ppr:1:numa:pe=2:NOLOCAL", "mpirun --map-by ppr:4:node:pe=2:NOLOCAL -n 8"),
            (OpenMpi, "mpirun --map-by :OVERSUBSCRIBE", "mpirun --map-by ppr:4:node:OVERSUBSCRIBE -n 8"),
            (Srun, "srun -n2 -c 2 --ntasks-per-node=1 sh", "srun --nodes=2 --ntasks-per-node=4 -n 8 -c 2 sh"),
            (Srun, "srun -ln 2 -uN3 --ntasks-per-n 1", "srun --nodes=2 --ntasks-per-node=4 -n 8 -l -u"),
        ] {
            let mut line = Line::of(launcher, before);
            line.set_layout(RankLayout { ranks: Some(8), ranks_per_node: Some(4) });
            assert_eq!(line.text(), after);
        }
    }
}
