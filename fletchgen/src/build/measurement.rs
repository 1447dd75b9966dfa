//! The area and the timing that the tools report, and the constraints on both.

use fletchgen_runtime::kernel::Resources;

use super::job::Job;

/// The phrase that identifies an area violation among the `failures` of a report.
pub(super) const AREA_VIOLATION: &str = "exceeds the device's capacity";

/// The resource usage of one scope, and the device's utilization per cell type.
pub(super) struct Measurement {
    pub resources: Resources,
    pub utilization: Vec<Utilization>,
}

/// The utilization of one cell type.
#[derive(Debug, PartialEq)]
pub(super) struct Utilization {
    pub cell_type: String,
    pub used_count: u64,
    pub available_count: u64,
}

impl Measurement {
    /// Returns the resources to report, and a message per timing or area violation.
    pub fn check_constraints(self, job: &Job) -> (Resources, Vec<String>) {
        let scope = job.scope;
        // Rounded down to 0.01 MHz, so that rounding never hides a timing violation.
        let fmax_mhz = self.resources.fmax_mhz.map(|mhz| (mhz * 100.0 + 1e-6).floor() / 100.0);
        let mut violations: Vec<_> = (self.utilization.iter())
            .filter(|utilization| utilization.used_count > utilization.available_count)
            .map(|Utilization { cell_type, used_count, available_count }| {
                let excess_count = used_count - available_count;
                format!(
                    "the {scope} {AREA_VIOLATION} by {excess_count} {cell_type}: \
                     {used_count} required, {available_count} available"
                )
            })
            .collect();
        if let Some((clock_mhz, fmax_mhz)) = job.clock.required_mhz().zip(fmax_mhz)
            && fmax_mhz < clock_mhz
        {
            let deficit_mhz = clock_mhz - fmax_mhz;
            let negative_slack_ns = 1000.0 / fmax_mhz - 1000.0 / clock_mhz;
            violations.push(format!(
                "the {scope} reaches {fmax_mhz:.2} MHz, and misses its {clock_mhz} MHz clock by \
                 {deficit_mhz:.2} MHz ({negative_slack_ns:.3} ns)"
            ));
        }
        (Resources { fmax_mhz, clock_mhz: job.clock.mhz(), ..self.resources }, violations)
    }
}
