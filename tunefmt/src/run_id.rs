//! The id by which files tell whose times they hold.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::{
    fmt,
    hash::{BuildHasher, RandomState},
    time::SystemTime,
};

/// Names one job. Text forms hold it as 16 hex digits, since many JSON tools round large numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

impl RunId {
    /// A random id.
    pub fn fresh() -> Self {
        Self(RandomState::new().hash_one((SystemTime::now(), std::process::id())))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for RunId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_u64(self.0) }
    }
}

impl<'de> Deserialize<'de> for RunId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return u64::deserialize(deserializer).map(Self);
        }
        let text = String::deserialize(deserializer)?;
        let id = u64::from_str_radix(&text, 16);
        id.map(Self).map_err(|_| D::Error::custom(format!("the run id {text:?} is not 16 hex digits")))
    }
}
