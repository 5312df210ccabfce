//! Emits the shadows of instructions that select or rearrange the parts of vectors and structs.

use super::emitter::{EXACT_SHADOW, Emitter, SHADOW_TYPE, get_shadow_name};
use super::syntax::{Instruction, Operand, split_top_level, strip_delimiters};
use super::types::Scalar;

/// Returns the constant indices of an `extractvalue` or an `insertvalue`.
fn parse_member_path(instruction: &Instruction) -> Vec<usize> {
    instruction
        .fields
        .iter()
        .filter_map(|field| field.parse().ok())
        .collect()
}

impl Emitter<'_> {
    fn emit_shadow_select(&mut self, name: &str, condition: &str, if_true: &str, if_false: &str) {
        self.emit_line(&format!(
            "{name} = select i1 {condition}, {SHADOW_TYPE} {if_true}, {SHADOW_TYPE} {if_false}"
        ));
    }

    pub fn instrument_select(&mut self, instruction: &Instruction) {
        let condition = instruction.parse_operand(0);
        let if_true = instruction.parse_operand(1);
        let if_false = instruction.parse_operand(2);
        for Scalar { index, .. } in self.list_scalars(&if_true) {
            let lane_condition = if condition.type_name == "i1" {
                condition.value.clone()
            } else {
                self.emit_temporary(&format!("extractelement {condition}, i32 {index}"))
            };
            self.emit_shadow_select(
                &get_shadow_name(instruction.result, index),
                &lane_condition,
                &get_shadow_name(&if_true.value, index),
                &get_shadow_name(&if_false.value, index),
            );
        }
    }

    /// Emits a chain of selects, because the lane can be a variable. If it is a constant, the
    /// optimiser folds the chain.
    pub fn instrument_extract_element(&mut self, instruction: &Instruction) {
        let vector = instruction.parse_operand(0);
        let lane = instruction.parse_operand(1);
        let lane_count = self.list_scalars(&vector).len();
        let mut selected = EXACT_SHADOW.to_owned();
        for index in 0..lane_count {
            let is_selected = self.emit_temporary(&format!("icmp eq {lane}, {index}"));
            // The scalar index in the name decreases, so that the last select defines the shadow
            // with index 0, which is the shadow of the result.
            let name = get_shadow_name(instruction.result, lane_count - 1 - index);
            let lane_shadow = get_shadow_name(&vector.value, index);
            self.emit_shadow_select(&name, &is_selected, &lane_shadow, &selected);
            selected = name;
        }
    }

    pub fn instrument_insert_element(&mut self, instruction: &Instruction) {
        let vector = instruction.parse_operand(0);
        let element_shadow = get_shadow_name(&instruction.parse_operand(1).value, 0);
        let lane = instruction.parse_operand(2);
        for Scalar { index, .. } in self.list_scalars(&vector) {
            let is_replaced = self.emit_temporary(&format!("icmp eq {lane}, {index}"));
            let name = get_shadow_name(instruction.result, index);
            let old_shadow = get_shadow_name(&vector.value, index);
            self.emit_shadow_select(&name, &is_replaced, &element_shadow, &old_shadow);
        }
    }

    pub fn instrument_shuffle(&mut self, instruction: &Instruction) {
        let first = instruction.parse_operand(0);
        let second = instruction.parse_operand(1);
        let mask = instruction.parse_operand(2);
        let lane_count = self.list_scalars(&first).len();
        if lane_count == 0 {
            return;
        }
        let mask_elements = if mask.value.starts_with('<') {
            split_top_level(strip_delimiters(&mask.value), b',')
        } else {
            Vec::new()
        };
        // A mask that is not a list has equal elements: `zeroinitializer`, `splat (i32 1)`, or an
        // undefined value.
        let uniform_element = mask
            .value
            .strip_prefix("splat ")
            .map_or("i32 0", strip_delimiters);
        // The result has as many lanes as the mask.
        let result = Operand::new(&mask.type_name.replace("i32", "float"), instruction.result);
        for Scalar { index, .. } in self.list_scalars(&result) {
            let element = Operand::from_text(mask_elements.get(index).unwrap_or(&uniform_element));
            let source = match element.value.parse::<usize>() {
                Ok(lane) if lane < lane_count => get_shadow_name(&first.value, lane),
                Ok(lane) => get_shadow_name(&second.value, lane - lane_count),
                Err(_) => EXACT_SHADOW.into(),
            };
            self.emit_shadow_copy(&get_shadow_name(instruction.result, index), &source);
        }
    }

    pub fn instrument_extract_value(&mut self, instruction: &Instruction) {
        let aggregate = instruction.parse_operand(0);
        let path = parse_member_path(instruction);
        let mut member_scalars = self.list_scalars(&aggregate);
        member_scalars.retain(|scalar| scalar.path.starts_with(&path));
        for (result_index, scalar) in member_scalars.iter().enumerate() {
            let source = get_shadow_name(&aggregate.value, scalar.index);
            self.emit_shadow_copy(&get_shadow_name(instruction.result, result_index), &source);
        }
    }

    pub fn instrument_insert_value(&mut self, instruction: &Instruction) {
        let aggregate = instruction.parse_operand(0);
        let member = instruction.parse_operand(1);
        let path = parse_member_path(instruction);
        let mut inserted_count = 0;
        for scalar in self.list_scalars(&aggregate) {
            let source = if scalar.path.starts_with(&path) {
                inserted_count += 1;
                get_shadow_name(&member.value, inserted_count - 1)
            } else {
                get_shadow_name(&aggregate.value, scalar.index)
            };
            self.emit_shadow_copy(&get_shadow_name(instruction.result, scalar.index), &source);
        }
    }
}
