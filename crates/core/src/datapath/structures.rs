//! Translates each structure of a unit into its list of steps.

use super::step::{Source, Step, StepOutput, TruncatedAddend, Window};
use crate::number::{Encoder, Round, Rounder};
use crate::unit::{Node, Structure, Unit};

/// In `late_c`, the number of bits that the sum of the products keeps below the last bit of `c`.
pub const LATE_C_GUARD_BITS: u32 = 8;

impl Unit {
    /// Returns the steps of one block in execution order. The last step gives the block's result.
    pub fn build_steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        match self.structure {
            Structure::Fused => {
                let mut sources = self.select_products(|_| true);
                sources.push(Source::C);
                steps.push(self.build_fused_step(sources));
            }
            Structure::Tree | Structure::FtzTree => {
                self.append_tree_steps(&self.order.build_tree(self.block), &mut steps);
                let root_step = steps.last_mut().expect("a tree has at least one addition");
                root_step.encoder = self.get_encoder();
            }
            Structure::ViaFp16 => self.append_via_fp16_steps(&mut steps),
            Structure::LateC | Structure::LateCEvenOdd => self.append_late_c_steps(&mut steps),
            Structure::Grouped => self.append_grouped_steps(&mut steps),
        }
        steps
    }

    /// Returns the number of random words that one block reads. Each step reads one word for each
    /// term if alignment is stochastic, and then one word if its final rounding is stochastic.
    pub fn count_random_words_per_block(&self) -> usize {
        let count_step_words = |step: &Step| {
            let alignment_word_count = if self.align_round.is_stochastic() {
                step.sources.len()
            } else {
                0
            };
            alignment_word_count + usize::from(self.out_round.is_stochastic())
        };
        self.build_steps().iter().map(count_step_words).sum()
    }

    /// Returns the products of a block whose positions satisfy `is_selected`.
    fn select_products(&self, is_selected: impl Fn(&usize) -> bool) -> Vec<Source> {
        (0..self.block)
            .filter(is_selected)
            .map(Source::Product)
            .collect()
    }

    /// Returns a step that uses the unit's alignment window and final rounding.
    fn build_fused_step(&self, sources: Vec<Source>) -> Step {
        Step {
            sources,
            window: self.get_window(),
            truncated_addend: None,
            output: StepOutput::Rounded,
            encoder: self.get_encoder(),
            ieee_zero: self.ieee_zero,
        }
    }

    fn get_window(&self) -> Option<Window> {
        self.frac_bits.map(|frac_bits| Window {
            frac_bits,
            rounder: Rounder {
                mode: self.align_round,
                random_bits: self.random_bits,
            },
            min_exponent: self.min_align_exp,
            sticky: self.sticky,
        })
    }

    /// Appends two fused passes over the products, and an IEEE 754 addition of `c`.
    fn append_via_fp16_steps(&self, steps: &mut Vec<Step>) {
        let first_sources = self.select_products(|position| position & 2 == 0);
        let first_pass = append_step(steps, self.build_fused_step(first_sources));

        let mut second_sources = self.select_products(|position| position & 2 != 0);
        second_sources.push(first_pass);
        let second_pass = append_step(steps, self.build_fused_step(second_sources));

        let encoder = Encoder {
            rounder: Round::Rne.into(),
            kept_bits: self.acc_format.frac_bits,
            ..self.get_encoder()
        };
        let final_step = self.build_fused_step(vec![second_pass, Source::C]);
        steps.push(Step {
            window: None,
            encoder,
            ieee_zero: true,
            ..final_step
        });
    }

    /// Appends the unrounded sum of the products, and an addition of `c` that rounds down.
    fn append_late_c_steps(&self, steps: &mut Vec<Step>) {
        let frac_bits = self
            .frac_bits
            .expect("`validate_keys` requires frac_bits for late_c");
        let build_floor_window = |frac_bits, min_exponent| {
            Some(Window {
                frac_bits,
                rounder: Round::Rdn.into(),
                min_exponent,
                sticky: false,
            })
        };
        let build_unrounded_step = |sources| Step {
            output: StepOutput::Unrounded,
            ..self.build_fused_step(sources)
        };

        let is_even_odd = self.structure == Structure::LateCEvenOdd;
        let product_sum = if is_even_odd && self.block > 1 {
            let parity_sums = [0, 1].map(|parity| {
                let products = self.select_products(|position| position % 2 == parity);
                append_step(steps, build_unrounded_step(products))
            });
            let window = build_floor_window(frac_bits, None);
            append_step(
                steps,
                Step {
                    window,
                    ..build_unrounded_step(parity_sums.into())
                },
            )
        } else {
            append_step(steps, build_unrounded_step(self.select_products(|_| true)))
        };

        let max_distance = if is_even_odd { frac_bits + 1 } else { u32::MAX };
        // The lower bound gives a zero `c` the same exponent as a subnormal `c`.
        let min_exponent = Some(self.acc_format.get_emin());
        steps.push(Step {
            window: build_floor_window(frac_bits + LATE_C_GUARD_BITS, min_exponent),
            truncated_addend: Some(TruncatedAddend {
                frac_bits,
                max_distance,
            }),
            output: StepOutput::Floored(frac_bits + LATE_C_GUARD_BITS - 1),
            ..self.build_fused_step(vec![product_sum, Source::C])
        });
    }

    /// Appends an exact sum for each group, and a fused addition of those sums and `c`.
    fn append_grouped_steps(&self, steps: &mut Vec<Step>) {
        let mut sources = Vec::new();
        for group_index in 0..self.block / self.group {
            let products = self.select_products(|position| position / self.group == group_index);
            let group_step = Step {
                window: None,
                output: StepOutput::Group,
                ..self.build_fused_step(products)
            };
            sources.push(append_step(steps, group_step));
        }
        sources.push(Source::C);
        steps.push(self.build_fused_step(sources));
    }

    /// Appends the steps that compute `node`, and returns the source of its value.
    fn append_tree_steps(&self, node: &Node, steps: &mut Vec<Step>) -> Source {
        let mut sources: Vec<Source> = node
            .get_terms()
            .iter()
            .map(|term| self.append_tree_steps(term, steps))
            .collect();
        let format = match (node, self.product_format) {
            (Node::C, _) => return Source::C,
            (&Node::Product(position), None) => return Source::Product(position),
            (&Node::Product(position), Some(product_format)) => {
                sources.push(Source::Product(position));
                product_format
            }
            (Node::Pair(_) | Node::Fused(_), _) => self.node_format,
        };
        let window = self.get_window().filter(|_| matches!(node, Node::Fused(_)));
        let encoder = Encoder {
            format,
            kept_bits: format.frac_bits,
            ..self.get_encoder()
        };
        append_step(
            steps,
            Step {
                window,
                encoder,
                ..self.build_fused_step(sources)
            },
        )
    }
}

/// Appends `step`, and returns the source that refers to its result.
fn append_step(steps: &mut Vec<Step>, step: Step) -> Source {
    steps.push(step);
    Source::Step(steps.len() - 1)
}
