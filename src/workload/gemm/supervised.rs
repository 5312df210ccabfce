//! Computes a matrix product with a C-model or RTL in supervised worker processes.

use std::ops::ControlFlow;

use dotcheck_core::batch::{Batch, Results, Schedule};
use dotcheck_core::error::Result;
use dotcheck_workload::array::EncodedArray;
use dotcheck_workload::gemm::TiledProduct;

use crate::bench::Target;
use crate::model::{Backend, Fault, ModelKind, SupervisedModel};
use crate::worker::Supervisor;

/// Builds the model `kind` of `target`, and runs every job of `product` on it.
///
/// The inner error is the first fault of the model, such as a crash or a timeout.
pub(super) fn multiply_with_model(
    product: &TiledProduct,
    target: &Target,
    kind: ModelKind,
    supervisor: &Supervisor,
) -> Result<Result<EncodedArray, Fault>> {
    let block_target = Target {
        modes: vec![product.get_block_unit().clone()],
        ..target.clone()
    };
    let backend = Backend::build_model(&block_target, kind)?;
    let mut model = SupervisedModel::new(&backend, &block_target, false);
    let mut evaluate_batch = |batch: &Batch, results: &mut Results| {
        model.evaluate_batch(batch, &Schedule::default(), results)
    };
    let mut d = product.allocate_result();
    let mut first_fault = None;
    // The supervisor returns the outputs in job order.
    let mut next_job_index = 0;
    supervisor.run_jobs(
        (0..product.count_jobs()).map(Ok),
        |job_index| product.run_job(job_index, &mut evaluate_batch),
        |_, output| match output.map_err(Fault::from).flatten() {
            Ok(results) => {
                product.visit_elements(next_job_index, |vector_index, flat_index| {
                    d.codes[flat_index] = results.d[vector_index];
                });
                next_job_index += 1;
                Ok(ControlFlow::Continue(()))
            }
            Err(fault) => {
                first_fault = Some(fault);
                Ok(ControlFlow::Break(()))
            }
        },
    )?;
    Ok(first_fault.map_or(Ok(d), Err))
}
