//! The one rule for when a ratio of two presets' times may be shown. Picking a winner takes less: see `standings`.

use crate::contrast::Contrast;
use serde::Serialize;
use std::fmt;

/// The calls, warm-up apart, that each side needs. A median of fewer can be that of calls that were still cold.
pub const GAIN_CALLS: u64 = 12;
/// Neither end of the interval may lie further from the ratio than this factor.
const WIDEST_FACTOR: f64 = 1.5;
/// The standard errors of a 95% interval.
pub(crate) const ERRORS: f64 = 1.96;

/// The rival's median over a preset's, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speedup {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UnknownGain {
    TooFewCalls,
    /// The interval is too wide.
    Scattered,
    /// A call that waits for a core takes as long as the scheduler makes it, and the next job's will differ.
    Oversubscribed,
}

impl Speedup {
    pub const NONE: Self = Self { ratio: 1.0, low: 1.0, high: 1.0 };

    pub(crate) fn of(contrast: &Contrast) -> Result<Self, UnknownGain> {
        if contrast.calls < GAIN_CALLS {
            return Err(UnknownGain::TooFewCalls);
        }
        let (below, above) = ((ERRORS * contrast.error_below).exp(), (ERRORS * contrast.error_above).exp());
        if below.max(above) > WIDEST_FACTOR {
            return Err(UnknownGain::Scattered);
        }
        let ratio = contrast.log_gain.exp();
        Ok(Self { ratio, low: ratio / below, high: ratio * above })
    }
}

impl fmt::Display for UnknownGain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TooFewCalls => "too few warm calls",
            Self::Scattered => "the times scatter",
            Self::Oversubscribed => "more ranks than cores",
        })
    }
}
