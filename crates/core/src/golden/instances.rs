//! Instantiates the evaluator for several word sizes, and selects the narrowest for a unit.

use bnum::cast::CastFrom;

use super::backend::Backend;
use super::evaluator::Evaluator;
use super::plan::Plan;
use super::word_types::WordTypes;
use crate::number::{U256, U640, U4352};

/// Defines a [`WordTypes`] for each line `name: code type, term type, sum type`, and a function
/// that tries them in order.
macro_rules! define_instances {
    ($($name:ident: $code:ty, $term:ty, $sum:ty;)*) => {
        $(
            struct $name;

            impl WordTypes for $name {
                type Code = $code;
                type Term = $term;
                type Sum = $sum;

                #[inline(always)]
                fn widen_term(term: $term) -> $sum {
                    <$sum>::cast_from(term)
                }

                #[inline(always)]
                fn narrow_sum(sum: $sum) -> $term {
                    <$term>::cast_from(sum)
                }
            }
        )*

        /// Returns the evaluator with the narrowest word types that hold the values of `plan`.
        pub(super) fn create_narrowest_evaluator(mut plan: Plan) -> Box<dyn Backend> {
            $(
                if !$name::IS_VECTORISED {
                    plan.minimise_term_storage();
                }
                let widths = plan.compute_word_widths();
                if widths.code_bits <= <$code>::BITS
                    && widths.term_bits <= <$term>::BITS
                    && widths.sum_bits <= <$sum>::BITS
                {
                    return Box::new(Evaluator::<$name>::new(plan));
                }
            )*
            unreachable!("the widest instance holds any sum of fp64 products")
        }
    };
}

define_instances! {
    Term32Sum64: u32, u32, u64;
    Term64Sum64: u32, u64, u64;
    Term64Sum128: u32, u64, u128;
    Term128Sum128: u64, u128, u128;
    Term128Sum256: u64, u128, U256;
    Term64Sum640: u32, u64, U640;
    Term640Sum640: u64, U640, U640;
    Term640Sum4352: u64, U640, U4352;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::batch::{Results, Top};
    use crate::test_batches::TestBatch;

    #[test]
    fn wide_instance_matches_narrow_instance() {
        for spec in [
            "h100-fp16-fp32:block=5,lanes=9,frac_bits=30,sticky=yes,align_round=rne,out_round=rup",
            "h100-bf16-fp32:block=3,frac_bits=50,min_align_exp=-120,ieee_zero=yes,out_round=rdn",
            "h100-fp16-fp32:block=4,align_round=sr_b,out_round=sr_c,frac_bits=40",
            "ieee:in_format=e4m3,block=3,structure=tree,order=[0+c+2]+1,frac_bits=30",
            "mi300-e4m3fnuz-fp32",
            "b200_tcgen05-nvfp4-fp32",
        ] {
            let TestBatch { unit, batch } = TestBatch::from_spec(spec, Top::Dot, 2048);
            let compute_results = |backend: &mut dyn Backend| {
                let mut results = Results::default();
                backend.evaluate_batch(&batch, true, &mut results);
                results
            };
            let mut wide_plan = Plan::new(&unit);
            wide_plan.minimise_term_storage();
            let wide_results = compute_results(&mut Evaluator::<Term128Sum256>::new(wide_plan));
            let narrow_results =
                compute_results(&mut Evaluator::<Term64Sum64>::new(Plan::new(&unit)));
            assert!(wide_results == narrow_results, "{spec}");
        }
    }
}
