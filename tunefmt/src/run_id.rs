//! The id by which files tell whose times they hold.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::{
    fmt,
    hash::{BuildHasher, RandomState},
    str::FromStr,
    time::SystemTime,
};

/// Names one job. Text forms hold it as 16 hex digits, since many JSON tools round large numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

impl RunId {
    /// A random id.
    pub fn fresh() -> Self {
        Self(RandomState::new().hash_one((SystemTime::now(), std::process::id())))
    }

    /// An id that follows from some data alone, in every release.
    pub(crate) fn of(data: &impl Serialize) -> Self {
        let bytes = rmp_serde::to_vec_named(data).expect("plain data always serialises into memory");
        Self(u64::from(crc32fast::hash(&bytes[..bytes.len() / 2])) << 32 | u64::from(crc32fast::hash(&bytes)))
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
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

impl FromStr for RunId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        u64::from_str_radix(text.trim(), 16).map(Self).map_err(|_| format!("the run id {text:?} is not 16 hex digits"))
    }
}
