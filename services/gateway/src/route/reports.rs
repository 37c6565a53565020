//! A zone repeats its reports in each record until they are acknowledged. This file numbers them,
//! so that each is passed on once.

use throng_domain::{Record, Report};

/// A zone's report, after its number among those of its character.
pub(crate) type NumberedReport = (u64, Report);

/// Empties the reports of `record`, and returns those that come after the first `known`.
pub(super) fn take_new_reports(
    record: &mut Record,
    known: u64,
) -> impl Iterator<Item = NumberedReport> + use<> {
    let reports = std::mem::take(&mut record.reports);
    let first_number = (record.report_count + 1).saturating_sub(reports.len() as u64);
    (first_number..)
        .zip(reports)
        .filter(move |&(number, _)| number > known)
}
