//! Computes the operators of WebNN's conformance cases. Each sum in them is computed with the fp32
//! unit `ieee`.

use std::collections::BTreeMap;

use dotcheck::workload::array::Array;
use dotcheck::workload::gemm::{Matrices, Options, multiply};
use serde_json::Value;

/// A strided tensor, whose axes can be permuted without moving its values.
pub struct Tensor {
    shape: Vec<usize>,
    strides: Vec<usize>,
    values: Vec<f64>,
}

impl Tensor {
    pub fn from_json(tensor: &Value) -> Self {
        let shape: Vec<usize> = serde_json::from_value(tensor["shape"].clone()).unwrap();
        let strides = (1..=shape.len())
            .map(|axis| shape[axis..].iter().product())
            .collect();
        let values = serde_json::from_value(tensor["data"].clone()).unwrap();
        Self {
            shape,
            strides,
            values,
        }
    }

    /// Converts a tensor whose axes have not been permuted.
    pub fn to_array(&self) -> Array {
        Array::new(self.shape.clone(), self.values.clone()).unwrap()
    }

    /// Reorders the axes. A layout has one letter for each axis, as in `nchw`.
    fn permute_axes(mut self, old_layout: &str, new_layout: &str) -> Self {
        for list in [&mut self.shape, &mut self.strides] {
            *list = new_layout
                .chars()
                .map(|axis| list[old_layout.find(axis).unwrap()])
                .collect();
        }
        self
    }

    /// Returns the value at `index`. Axes are aligned at the last one and broadcast, as in NumPy.
    fn get_value(&self, index: &[usize]) -> f64 {
        let axes = self.shape.iter().zip(&self.strides).rev();
        let offsets = index
            .iter()
            .rev()
            .zip(axes)
            .map(|(coordinate, (length, stride))| coordinate % length * stride);
        self.values[offsets.sum::<usize>()]
    }

    /// Returns the index on each axis of the value at `flat_index`.
    fn unravel_index(&self, flat_index: usize) -> Vec<usize> {
        let axes = self.shape.iter().zip(&self.strides);
        axes.map(|(length, stride)| flat_index / stride % length)
            .collect()
    }
}

/// The factors of the terms of one dot product.
#[derive(Default)]
struct DotProduct {
    a: Vec<f64>,
    b: Vec<f64>,
}

impl DotProduct {
    fn add_term(&mut self, a: f64, b: f64) {
        self.a.push(a);
        self.b.push(b);
    }

    fn compute_sum(self) -> f32 {
        let a = Array::new([self.a.len()], self.a).unwrap();
        let b = Array::new([self.b.len()], self.b).unwrap();
        let matrices = Matrices::new(a, b, None).unwrap();
        let d = multiply(&"ieee".parse().unwrap(), &matrices, &Options::default()).unwrap();
        f32::from_bits(d.codes[0] as u32)
    }
}

fn get_list_option<const N: usize>(case: &Value, name: &str, default: [usize; N]) -> Vec<usize> {
    serde_json::from_value(case["options"][name].clone()).unwrap_or(default.into())
}

/// Returns the option `alpha` or `beta`, which is 1 by default.
pub fn get_factor(case: &Value, name: &str) -> f64 {
    case["options"][name].as_f64().unwrap_or(1.0)
}

/// Computes the output of `case`, in row-major order.
pub fn compute_output(case: &Value) -> Vec<f32> {
    match case["operator"].as_str().unwrap() {
        "matmul" | "gemm" => compute_matrix_product(case),
        "reduceSum" => compute_reduction(case),
        _ => WindowOperator::from_case(case).compute_output(),
    }
}

fn read_matrix_operand(case: &Value, name: &str) -> Tensor {
    let tensor = Tensor::from_json(&case["inputs"][name]);
    let is_transposed = case["options"][format!("{name}Transpose")] == true;
    if is_transposed {
        tensor.permute_axes("ij", "ji")
    } else {
        tensor
    }
}

fn compute_matrix_product(case: &Value) -> Vec<f32> {
    let a = read_matrix_operand(case, "a");
    let b = read_matrix_operand(case, "b");
    let c = case["inputs"].get("c").map(Tensor::from_json);
    let output = Tensor::from_json(&case["expected"]);
    let compute_element = |flat_index| {
        let index = output.unravel_index(flat_index);
        let (batch_index, &[row, column]) = index.split_last_chunk().unwrap();
        let mut dot_product = DotProduct::default();
        for k in 0..a.shape[a.shape.len() - 1] {
            let a_index = [batch_index, &[row, k]].concat();
            let b_index = [batch_index, &[k, column]].concat();
            dot_product.add_term(a.get_value(&a_index), b.get_value(&b_index));
        }
        let addend = c.as_ref().map_or(0.0, |c| c.get_value(&index)) as f32;
        get_factor(case, "alpha") as f32 * dot_product.compute_sum()
            + get_factor(case, "beta") as f32 * addend
    };
    (0..output.values.len()).map(compute_element).collect()
}

fn compute_reduction(case: &Value) -> Vec<f32> {
    let input = Tensor::from_json(&case["inputs"]["input"]);
    let reduced_axes = get_list_option(case, "axes", [0, 1, 2, 3, 4, 5, 6, 7]);
    let mut sums_by_output_index = BTreeMap::<Vec<usize>, DotProduct>::new();
    for (flat_index, &value) in input.values.iter().enumerate() {
        let input_index = input.unravel_index(flat_index);
        let output_axes = (0..input_index.len()).filter(|axis| !reduced_axes.contains(axis));
        let output_index = output_axes.map(|axis| input_index[axis]).collect();
        sums_by_output_index
            .entry(output_index)
            .or_default()
            .add_term(value, 1.0);
    }
    sums_by_output_index
        .into_values()
        .map(DotProduct::compute_sum)
        .collect()
}

/// A 2-D convolution, or average pooling if it has no filter. Its tensors are in `nchw` layout:
/// batch, channel, height, width.
struct WindowOperator {
    input: Tensor,
    output: Tensor,
    /// The filter, in `oihw` layout: output channel, input channel, height, width.
    filter: Option<Tensor>,
    bias: Option<Tensor>,
    /// The number of input channels that one output reads.
    group_channel_count: usize,
    window_shape: Vec<usize>,
    strides: Vec<usize>,
    dilations: Vec<usize>,
    /// The padding before and after the rows, then before and after the columns.
    padding: Vec<usize>,
}

impl WindowOperator {
    fn from_case(case: &Value) -> Self {
        let get_text_option = |name: &str| case["options"][name].as_str();
        let layout = get_text_option("inputLayout")
            .or(get_text_option("layout"))
            .unwrap_or("nchw");
        let filter_layout = get_text_option("filterLayout").unwrap_or("oihw");
        let input = Tensor::from_json(&case["inputs"]["input"]).permute_axes(layout, "nchw");
        let filter = case["inputs"].get("filter").map(Tensor::from_json);
        let filter = filter.map(|filter| filter.permute_axes(filter_layout, "oihw"));
        let window_shape = match &filter {
            Some(filter) => filter.shape[2..].to_vec(),
            None => get_list_option(case, "windowDimensions", [input.shape[2], input.shape[3]]),
        };
        Self {
            input,
            output: Tensor::from_json(&case["expected"]).permute_axes(layout, "nchw"),
            group_channel_count: filter.as_ref().map_or(1, |filter| filter.shape[1]),
            filter,
            bias: case["inputs"].get("bias").map(Tensor::from_json),
            window_shape,
            strides: get_list_option(case, "strides", [1; 2]),
            dilations: get_list_option(case, "dilations", [1; 2]),
            padding: get_list_option(case, "padding", [0; 4]),
        }
    }

    /// Returns the input coordinate that the window position `tap` reads on a spatial `axis`, or
    /// `None` in the padding.
    fn find_input_coordinate(
        &self,
        output_index: &[usize],
        axis: usize,
        tap: usize,
    ) -> Option<usize> {
        let padded_coordinate =
            output_index[2 + axis] * self.strides[axis] + tap * self.dilations[axis];
        let coordinate = padded_coordinate.checked_sub(self.padding[2 * axis])?;
        (coordinate < self.input.shape[2 + axis]).then_some(coordinate)
    }

    fn compute_element(&self, output_index: &[usize]) -> f32 {
        let output_channel = output_index[1];
        let group_count = self.input.shape[1] / self.group_channel_count;
        let group = output_channel / (self.output.shape[1] / group_count);
        let window_height = self.window_shape[0];
        let window_width = self.window_shape[1];
        let mut dot_product = DotProduct::default();
        for tap in 0..self.group_channel_count * window_height * window_width {
            let channel = tap / window_width / window_height;
            let tap_row = tap / window_width % window_height;
            let tap_column = tap % window_width;
            if let Some(row) = self.find_input_coordinate(output_index, 0, tap_row)
                && let Some(column) = self.find_input_coordinate(output_index, 1, tap_column)
            {
                let input_channel = group * self.group_channel_count + channel;
                let value = self
                    .input
                    .get_value(&[output_index[0], input_channel, row, column]);
                let filter_index = [output_channel, channel, tap_row, tap_column];
                let weight = self
                    .filter
                    .as_ref()
                    .map_or(1.0, |filter| filter.get_value(&filter_index));
                dot_product.add_term(value, weight);
            }
        }
        let divisor = if self.filter.is_some() {
            1.0
        } else {
            dot_product.a.len() as f32
        };
        let bias = self
            .bias
            .as_ref()
            .map_or(0.0, |bias| bias.values[output_channel] as f32);
        dot_product.compute_sum() / divisor + bias
    }

    fn compute_output(&self) -> Vec<f32> {
        let indices = (0..self.output.values.len()).map(|index| self.output.unravel_index(index));
        indices.map(|index| self.compute_element(&index)).collect()
    }
}
