//! Two runs side by side.

use super::{
    analysis::{JSON_VERSION, ProfileReport},
    totals::CallSum,
};
use colltune_tunefmt::SizeClass;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Comparison {
    version: u32,
    /// The largest difference in time first.
    pub(super) functions: Vec<Difference>,
    pub(super) sizes: Vec<Difference>,
    pub(super) report: ProfileReport,
    pub(super) against: ProfileReport,
}

#[derive(Serialize)]
pub struct Difference {
    pub function: String,
    #[serde(rename = "min_bytes", skip_serializing_if = "Option::is_none")]
    pub size: Option<SizeClass>,
    pub report: CallSum,
    pub against: CallSum,
    /// Positive if `report` took longer.
    pub extra_ns: f64,
}

impl Comparison {
    pub fn new(report: ProfileReport, against: ProfileReport) -> Self {
        let mut pairs = BTreeMap::<_, [CallSum; 2]>::new();
        for (side, report) in [&report, &against].into_iter().enumerate() {
            for function in &report.functions {
                let sizes = function.sizes.iter().map(|size| (Some(size.class), size.sum));
                for (size, sum) in sizes.chain([(None, function.sum)]) {
                    pairs.entry((function.function.clone(), size)).or_default()[side] = sum;
                }
            }
        }
        let differ = |((function, size), [report, against]): (_, [CallSum; 2])| Difference {
            function,
            size,
            report,
            against,
            extra_ns: report.ns - against.ns,
        };
        let mut differences: Vec<_> = pairs.into_iter().map(differ).collect();
        differences.sort_by(|a, b| b.extra_ns.abs().total_cmp(&a.extra_ns.abs()));
        let (sizes, functions) = differences.into_iter().partition(|difference| difference.size.is_some());
        Self { version: JSON_VERSION, functions, sizes, report, against }
    }
}
