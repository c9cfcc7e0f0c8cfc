//! The hosts' own variables that name an algorithm for a collective.
//!
//! The names are those of Open MPI's `coll` components, of MPICH's control variables, and of MVAPICH's user guide. A rules
//! file or a component's priority only shapes `native`, and pins nothing.

use colltune_tunefmt::Collective;
use std::collections::BTreeMap;

/// By collective, the variable that pins it under the host of this name.
pub fn pinned_by_host(host: &str, value_of: &dyn Fn(&str) -> Option<String>) -> BTreeMap<Collective, String> {
    let is_set = |name: &str| {
        let value = value_of(name).unwrap_or_default().trim().to_ascii_lowercase();
        !["", "0", "auto", "ignore", "false", "no", "off", "disabled"].contains(&value.as_str())
    };
    let names = |collective: Collective| {
        let (lower, upper) = (collective.to_string(), collective.to_string().to_uppercase());
        if host.contains("Open MPI") {
            // `tuned` ignores its algorithms without the switch.
            let heeds = collective.nonblocking || is_set("OMPI_MCA_coll_tuned_use_dynamic_rules");
            let component = if collective.nonblocking { "libnbc" } else { "tuned" };
            return Vec::from_iter(heeds.then(|| format!("OMPI_MCA_coll_{component}_{lower}_algorithm")));
        }
        let mut names = vec![format!("MV2_INTER_{upper}_TUNING"), format!("MV2_INTRA_{upper}_TUNING")];
        for prefix in ["MPIR_CVAR", "MPIR_PARAM", "MPICH", "MVP"] {
            let choices = ["INTRA_ALGORITHM", "POSIX_INTRA_ALGORITHM", "OFI_INTRA_ALGORITHM", "COMPOSITION"];
            names.extend(choices.map(|choice| format!("{prefix}_{upper}_{choice}")));
        }
        names
    };
    Collective::all().filter_map(|it| Some((it, names(it).into_iter().find(|name| is_set(name))?))).collect()
}
