//! `sweep --board`: the model's figures for every point.

use stencl_codegen::Board;

use super::crew::{Crew, Worker};
use super::protocol::{Fault, Request};
use super::run::Run;
use crate::cli::failure::Result;
use crate::sweep::{Evidence, Figure, Point, Space, Status, digest};

pub(in crate::cli) fn estimate(
    run: &mut Run<'_>,
    crew: &mut Crew,
    space: &Space,
    board: &Board,
) -> Result {
    let (subjects, basis) =
        (run.subjects, digest(&(board, run.study.resident, &run.study.arguments)));
    let mut points: Vec<_> = space.points().map(|settings| run.point(settings)).collect();
    run.begin(points.iter().map(|point| point.id.clone()).collect())?;
    points.retain(|point| {
        !run.is_finished(point, Evidence::Estimated, basis) || !subjects.is_compared(point)
    });
    run.tally.expect(points.len());

    let work = |worker: &mut Worker, mut point: Point| {
        if point.basis.insert(Evidence::Estimated, basis) != Some(basis) {
            // A verdict from a build or a device outlasts a new estimate; the model's own does not.
            if point.get(Evidence::Estimated, Figure::Seconds).is_none() {
                point.mark(Status::Ok, "");
            }
            let request = Request::Estimate(point.clone().into());
            let estimated = match subjects.examined(&point.settings) {
                Ok(_) => worker.attempt(|worker| worker.ask(&request))?,
                Err(fault) => Err(fault),
            };
            match estimated {
                Ok(estimated) => point = estimated,
                Err(Fault { status, reason }) => {
                    point.forget(Evidence::Estimated);
                    point.mark(status, reason);
                }
            }
        }
        subjects.compare(worker, &mut point).map(|()| point)
    };
    crew.share(points.into_iter(), work, |points| run.record(points))
}
