//! The beam search that every search for a unit uses.

/// A candidate that has been scored on the observations.
pub trait Scored {
    /// Returns the value by which candidates are ranked. Lower is better.
    fn get_cost(&self) -> f64;

    /// Returns whether the candidate reproduces every observation.
    fn is_exact(&self) -> bool;
}

#[derive(Clone, Copy)]
pub struct BeamLimits {
    /// The number of best candidates that each round expands. A width of 1 is a greedy descent.
    pub width: usize,
    pub max_round_count: usize,
}

/// Repeatedly adds the neighbours of the best candidates, and returns all candidates, the best
/// first. Among candidates of equal cost, the one that was found earlier comes first.
///
/// `expand_beam` receives the beam, which is the `limits.width` best candidates. It returns their
/// scored neighbours, without those that it returned before. The search ends when the best
/// candidate is exact, or when there are no new neighbours.
pub fn run_beam_search<T: Scored>(
    mut candidates: Vec<T>,
    limits: BeamLimits,
    mut expand_beam: impl FnMut(&[T]) -> Vec<T>,
) -> Vec<T> {
    let sort_by_cost = |candidates: &mut [T]| {
        candidates.sort_by(|left, right| left.get_cost().total_cmp(&right.get_cost()));
    };
    sort_by_cost(&mut candidates);
    for _ in 0..limits.max_round_count {
        if candidates.first().is_none_or(T::is_exact) {
            break;
        }
        let neighbours = expand_beam(&candidates[..limits.width.min(candidates.len())]);
        if neighbours.is_empty() {
            break;
        }
        candidates.extend(neighbours);
        sort_by_cost(&mut candidates);
    }
    candidates
}
