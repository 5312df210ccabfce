//! Bins rounding errors into a histogram, and renders it as text.

use super::format::format_short_number;

/// The length of the longest bar, in characters.
const MAX_BAR_LENGTH: usize = 50;
/// One in this many errors may lie outside the range of a histogram.
const OUTLIER_RATIO: usize = 400;

/// A histogram whose bins are centered on the multiples of `bin_width`, symmetrically around zero.
pub(super) struct Histogram {
    pub bin_width: f64,
    /// The fraction of all errors that lies in each bin, in ascending order of error.
    pub fractions: Vec<f64>,
}

pub(super) struct Bin {
    pub center: f64,
    /// The fraction of all errors that lies in this bin.
    pub fraction: f64,
}

impl Histogram {
    /// Returns the magnitude that one in [`OUTLIER_RATIO`] nonzero errors exceeds, or `None` if all
    /// `errors` are zero.
    pub fn find_max_magnitude(errors: &[f32]) -> Option<f64> {
        let nonzero_errors = errors.iter().filter(|error| error.is_normal());
        let mut magnitudes: Vec<f32> = nonzero_errors.map(|error| error.abs()).collect();
        let last_index = magnitudes.len().checked_sub(1)?;
        let index = last_index - last_index / OUTLIER_RATIO;
        let (_, magnitude, _) = magnitudes.select_nth_unstable_by(index, f32::total_cmp);
        Some((*magnitude).into())
    }

    /// Bins the `errors` up to `max_magnitude`, with at most `max_bins_per_side` bins on each side
    /// of zero.
    pub fn new(errors: &[f32], max_magnitude: f64, max_bins_per_side: usize) -> Self {
        // The bin width is rounded up to a power of two, because errors are multiples of powers of
        // two. With any other width, the bins would contain unequal numbers of possible errors.
        let bin_width = (max_magnitude / max_bins_per_side as f64)
            .log2()
            .ceil()
            .exp2();
        let bins_per_side = (max_magnitude / bin_width).ceil();
        let mut fractions = vec![0.0; 2 * bins_per_side as usize + 1];
        for &error in errors {
            let position = f64::from(error) / bin_width + bins_per_side;
            // The two indexes differ only for an error on a bin edge, which counts as half an error
            // in each of the two bins.
            for index in [(position - 0.5).ceil(), (position + 0.5).floor()] {
                if index >= 0.0
                    && let Some(fraction) = fractions.get_mut(index as usize)
                {
                    *fraction += 0.5 / errors.len() as f64;
                }
            }
        }
        Self {
            bin_width,
            fractions,
        }
    }

    pub fn iter_bins(&self) -> impl Iterator<Item = Bin> {
        let first_multiple = -(self.fractions.len() as i32 / 2);
        (first_multiple..)
            .zip(&self.fractions)
            .map(|(multiple, &fraction)| Bin {
                center: f64::from(multiple) * self.bin_width,
                fraction,
            })
    }

    /// Renders a bar for each bin. A `|` marks the bar length of `reference`, which must have the
    /// same bins.
    pub fn render_bars(&self, reference: Option<&Self>) -> String {
        let reference_fractions = reference.iter().flat_map(|histogram| &histogram.fractions);
        let all_fractions = self.fractions.iter().chain(reference_fractions);
        let max_fraction = all_fractions.copied().fold(f64::MIN_POSITIVE, f64::max);
        let get_bar_length =
            |fraction: f64| (fraction / max_fraction * MAX_BAR_LENGTH as f64).round() as usize;
        let mut text = String::new();
        for (index, bin) in self.iter_bins().enumerate() {
            let mut bar = [' '; MAX_BAR_LENGTH + 1];
            bar[..get_bar_length(bin.fraction)].fill('#');
            if let Some(reference) = reference {
                bar[get_bar_length(reference.fractions[index])] = '|';
            }
            let center = format_short_number(bin.center);
            let percentage = 100.0 * bin.fraction;
            text += format!("{center:>11} {percentage:5.1}% {}", String::from_iter(bar)).trim_end();
            text += "\n";
        }
        text
    }
}
