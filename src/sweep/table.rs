//! A sweep as a table.

use super::{Figure, Sweep};

/// Each report, as its name and its contents.
pub(super) fn files(sweep: &Sweep) -> Vec<(&'static str, Vec<u8>)> {
    let figures: Vec<_> = Figure::ALL
        .iter()
        .filter(|&&figure| sweep.points().any(|point| point.figure(figure).is_some()))
        .collect();
    let mut csv = csv::Writer::from_writer(Vec::new());
    let header = ["id", "status"].into_iter().chain(figures.iter().map(|figure| figure.name()));
    csv.write_record(header).expect("memory takes it");
    for point in sweep.points() {
        let values = figures.iter().map(|&&figure| point.value(figure));
        csv.serialize((&point.id, point.status, values.collect::<Vec<_>>()))
            .expect("memory takes it");
    }
    vec![("results.csv", csv.into_inner().expect("memory takes it"))]
}
