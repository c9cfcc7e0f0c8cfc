//! When a job began.

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use std::{fmt, str::FromStr, time::UNIX_EPOCH};

const DAY_MS: u64 = 86_400_000;
/// The end of the year 9999.
const LAST_MS: u64 = 253_402_300_799_999;

/// Milliseconds since 1970. Text forms are in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(u64);

impl Date {
    pub fn now() -> Self {
        Self::from_millis(UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64))
    }

    pub fn from_millis(millis: u64) -> Self {
        Self(millis.min(LAST_MS))
    }

    pub fn from_days(days: u64) -> Self {
        Self::from_millis(days.saturating_mul(DAY_MS))
    }

    /// The whole days since 1970.
    pub fn days(self) -> u64 {
        self.0 / DAY_MS
    }

    /// The start of its week.
    pub fn monday(self) -> Self {
        // 1970 began on a Thursday.
        Self::from_days(self.days().saturating_sub((self.days() + 3) % 7))
    }

    /// Such as `2027-01-04`.
    pub fn day(self) -> String {
        self.utc().date_naive().to_string()
    }

    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0 as i64).expect("the year is below 10000")
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.utc().to_rfc3339_opts(SecondsFormat::Secs, true))
    }
}

impl FromStr for Date {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text.trim().to_ascii_uppercase().replacen(' ', "T", 1);
        let date = (DateTime::parse_from_rfc3339(&plain).map(|date| date.naive_utc()))
            .or_else(|_| plain.parse())
            .or_else(|_| NaiveDateTime::parse_from_str(&plain, "%Y-%m-%dT%H:%M"))
            .or_else(|_| plain.parse::<NaiveDate>().map(NaiveDateTime::from));
        let millis = date.ok().and_then(|date| date.and_utc().timestamp_millis().try_into().ok());
        millis
            .map(Self::from_millis)
            .ok_or_else(|| format!("{text:?} is no date such as 2027-01-31 or 2027-01-31T18:30"))
    }
}

impl Serialize for Date {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_str(&self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true)),
            false => serializer.serialize_u64(self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match deserializer.is_human_readable() {
            true => String::deserialize(deserializer)?.parse().map_err(D::Error::custom),
            false => u64::deserialize(deserializer).map(Self::from_millis),
        }
    }
}
