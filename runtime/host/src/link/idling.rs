//! What the user has told the host to do while it waits, which colltune's waits then do too.
//!
//! Open MPI's `mpi_yield_when_idle` needs nothing here: it acts inside the progress engine, which every pause drives.

use std::time::Duration;

/// For a host that is told to block until a message comes. It adds little to a wait that has lasted, and uses a few
/// percent of a core.
const SLEEP_FOR_BLOCKING: Duration = Duration::from_micros(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idling {
    Spin,
    Yield,
    Sleep(Duration),
}

impl Idling {
    /// `host` is the host's name, and `variable` reads the environment.
    pub fn of(host: &str, variable: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name| variable(name)?.trim().parse::<u64>().ok();
        let is_on = |name| {
            let means_yes =
                |value: String| ["1", "on", "yes", "true", "enable"].contains(&value.trim().to_lowercase().as_str());
            variable(name).is_some_and(means_yes)
        };
        if !host.starts_with("Intel") {
            let blocks = host.starts_with("MVAPICH") && (is_on("MV2_USE_BLOCKING") || is_on("MVP_USE_BLOCKING"));
            return if blocks { Self::Sleep(SLEEP_FOR_BLOCKING) } else { Self::Spin };
        }
        // Even a sleep of no length gives the core up until the next timer.
        let sleep = Self::Sleep(Duration::from_micros(number("I_MPI_THREAD_SLEEP").unwrap_or(0).max(1)));
        match number("I_MPI_THREAD_YIELD") {
            Some(2) => Self::Yield,
            Some(3) => sleep,
            None if is_on("I_MPI_WAIT_MODE") => sleep,
            _ => Self::Spin,
        }
    }

    pub fn rest(self) {
        match self {
            Self::Spin => {}
            Self::Yield => std::thread::yield_now(),
            Self::Sleep(duration) => std::thread::sleep(duration),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(host: &str, variables: &[(&str, &str)]) -> Idling {
        Idling::of(host, |name| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn each_host_is_followed_by_its_own_variables_alone() {
        let sleeping = [("I_MPI_THREAD_YIELD", "3"), ("I_MPI_THREAD_SLEEP", " 200")];
        assert_eq!(of("Intel MPI", &sleeping), Idling::Sleep(Duration::from_micros(200)));
        assert_eq!(of("MPICH", &sleeping), Idling::Spin);
        assert_eq!(of("Intel MPI", &[("I_MPI_WAIT_MODE", "On")]), Idling::Sleep(Duration::from_micros(1)));
        assert_eq!(of("Intel MPI", &[("I_MPI_WAIT_MODE", "1"), ("I_MPI_THREAD_YIELD", "2")]), Idling::Yield);
        assert_eq!(of("Intel MPI", &[("I_MPI_THREAD_YIELD", "soon")]), Idling::Spin);
        assert_eq!(of("MVAPICH", &[("MV2_USE_BLOCKING", "1")]), Idling::Sleep(SLEEP_FOR_BLOCKING));
    }
}
