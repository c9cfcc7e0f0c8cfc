//! Which of a job's collective calls colltune could choose a preset for, and why not for the others.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The call reached a cell, whichever preset won. In a profile of a job that does not tune: it would have.
    Tuned,
    Intercommunicator,
    MpiIo,
    Gpu,
    /// Of a session, of threads, or with ranks of another job.
    UnknownCommunicator,
    OneRank,
    NoData,
    /// The communicator was not used enough to repay its set-up.
    ShortLived,
    /// Arguments or an operation that only the host can take.
    Unsupported,
    /// Nothing of colltune's can run here, as for non-blocking calls across nodes on a host with no progress hook.
    NoPreset,
    NoSharedMemory,
    /// A variable or an info key says so.
    LeftToHost,
    FaultTolerance,
    /// The job only loaded a file, which has nothing for the call.
    NotInFile,
}

impl Reason {
    /// In the order of `reason as usize`.
    #[rustfmt::skip]
    pub const ALL: [Self; 14] = [
        Self::Tuned, Self::Intercommunicator, Self::MpiIo, Self::Gpu, Self::UnknownCommunicator, Self::OneRank,
        Self::NoData, Self::ShortLived, Self::Unsupported, Self::NoPreset, Self::NoSharedMemory, Self::LeftToHost,
        Self::FaultTolerance, Self::NotInFile,
    ];

    /// Words that follow "calls".
    pub const fn words(self) -> &'static str {
        match self {
            Self::Tuned => "tuned",
            Self::Intercommunicator => "on an intercommunicator",
            Self::MpiIo => "inside MPI-IO",
            Self::Gpu => "with buffers that may be on a GPU",
            Self::UnknownCommunicator => "on a communicator of a session, of threads or of several jobs",
            Self::OneRank => "on a communicator of one rank",
            Self::NoData => "with no data",
            Self::ShortLived => "on a communicator used too little to repay its set-up",
            Self::Unsupported => "with arguments that only the host MPI takes",
            Self::NoPreset => "for which no preset can run here",
            Self::NoSharedMemory => "with no room in shared memory",
            Self::LeftToHost => "left to the host MPI by a variable or an info key",
            Self::FaultTolerance => "under fault tolerance",
            Self::NotInFile => "for which the tuning file has nothing",
        }
    }
}

/// The collective calls that one reason accounts for, summed over the ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub reason: Reason,
    pub calls: u64,
    /// Estimated from a sample of the calls. Of a non-blocking collective, only the call that starts it counts.
    pub ns: u64,
}
