//! What one of Open MPI's rules chooses.

use colltune_algorithms::vendor::{Lookup, OpenMpiAlgorithm, from_open_mpi, open_mpi_id, open_mpi_names, to_open_mpi};
use colltune_tunefmt::Kind;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct OpenMpiChoice {
    pub id: u32,
    pub fan_out: u64,
    pub segment_bytes: u64,
    pub max_requests: u64,
}

impl From<OpenMpiAlgorithm> for OpenMpiChoice {
    fn from(OpenMpiAlgorithm { id, fan_out, segment_bytes, .. }: OpenMpiAlgorithm) -> Self {
        Self { id, fan_out: fan_out.into(), segment_bytes: segment_bytes.into(), max_requests: 0 }
    }
}

impl OpenMpiChoice {
    pub fn name(self, kind: Kind) -> &'static str {
        open_mpi_names(kind)[self.id as usize]
    }

    /// `Open MPI's bcast chain with 1024-byte segments, fan-out 2, 8 requests`.
    pub fn describe(self, kind: Kind) -> String {
        let mut text = format!("Open MPI's {} {}", kind.name(), self.name(kind));
        if self.segment_bytes > 0 {
            text += &format!(" with {}-byte segments", self.segment_bytes);
        }
        if self.fan_out > 0 || self.presets_choice(kind).is_some_and(|presets| presets.fan_out > 0) {
            text += &format!(", fan-out {}", self.fan_out);
        }
        if self.max_requests > 0 {
            text += &format!(", {} requests", self.max_requests);
        }
        text
    }

    pub(super) fn parse(kind: Kind, text: &str) -> Option<Self> {
        let mut parts = text.strip_prefix(&format!("Open MPI's {} ", kind.name()))?.split(", ");
        let first = parts.next()?;
        let (name, segments) = first.split_once(" with ").unwrap_or((first, "0-byte segments"));
        let segment_bytes = segments.strip_suffix("-byte segments")?.parse().ok()?;
        let mut choice = Self { id: open_mpi_id(kind, name)?, segment_bytes, ..Self::default() };
        // Format version 1 recorded no fan-out.
        choice.fan_out = choice.presets_choice(kind).map_or(0, |presets| presets.fan_out);
        for part in parts {
            match part.strip_prefix("fan-out ") {
                Some(number) => choice.fan_out = number.parse().ok()?,
                None => choice.max_requests = part.strip_suffix(" requests")?.parse().ok()?,
            }
        }
        Some(choice)
    }

    pub fn lookup(self, kind: Kind) -> Lookup {
        let is_same = |presets: Self| presets == self || presets == Self { fan_out: 0, ..self };
        match from_open_mpi(kind, self.id, self.fan_out, self.segment_bytes) {
            Lookup::Same(preset) if self.id > 0 && !self.presets_choice(kind).is_some_and(is_same) => {
                Lookup::Nearest(preset)
            }
            found => found,
        }
    }

    /// What the nearest preset would be exported as.
    fn presets_choice(self, kind: Kind) -> Option<Self> {
        Some(to_open_mpi(from_open_mpi(kind, self.id, self.fan_out, self.segment_bytes).preset()?)?.into())
    }
}
