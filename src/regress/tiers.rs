//! Selects the tier of a list that runs, and rejects misspelt tier names.

use std::collections::BTreeSet;

use dotcheck_core::error::{Error, Result, bail};

const DEFAULT_TIER: &str = "smoke";

/// The tier names that occur in a list.
pub(super) struct TierNames<'a> {
    /// The names that have a `[tier.NAME]` table.
    pub declared: BTreeSet<&'a str>,
    /// The names in the key `tiers` of any entry.
    pub used: BTreeSet<&'a str>,
}

/// Returns whether the difference between two names is probably a typing error. A difference only
/// in digits, as between `stage1` and `stage2`, does not count as one.
fn is_probable_typo(first: &str, second: &str) -> bool {
    let remove_digits = |name: &str| name.replace(|character: char| character.is_ascii_digit(), "");
    let distance = strsim::damerau_levenshtein(&first.to_lowercase(), &second.to_lowercase());
    // The limit is one edit for a name of 4 to 6 characters, and two edits for a longer name.
    let max_distance = (first.len().max(second.len()).saturating_sub(1) / 3).min(2);
    remove_digits(first) != remove_digits(second) && distance <= max_distance
}

impl<'a> TierNames<'a> {
    /// Rejects an undeclared tier whose name is nearly that of another tier. A tier needs no
    /// declaration, so nothing else distinguishes a misspelt name from a new tier.
    pub fn check_spelling(&self) -> Result<()> {
        let mut all_names = &self.declared | &self.used;
        all_names.insert(DEFAULT_TIER);
        for &name in self.used.difference(&self.declared) {
            if let Some(similar_name) = all_names.iter().find(|other| is_probable_typo(name, other))
            {
                bail!(
                    "the tier names `{name}` and `{similar_name}` are nearly the same; correct the \
                     misspelt one, or declare each as [tier.NAME]"
                );
            }
        }
        Ok(())
    }

    /// Returns the tier to run: `requested`, or otherwise `smoke` if the list has that tier. `None`
    /// means that every entry runs.
    pub fn select_tier(&self, requested: Option<&'a str>) -> Result<Option<&'a str>> {
        let all_names = &self.declared | &self.used;
        match requested {
            Some(name) if !all_names.contains(name) => {
                Err(Error::from_unknown_name("tier", name, all_names))
            }
            Some(name) => Ok(Some(name)),
            None => Ok(all_names.contains(DEFAULT_TIER).then_some(DEFAULT_TIER)),
        }
    }
}
