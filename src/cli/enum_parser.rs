//! Parses command-line values into the enums of crates that do not depend on clap.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

/// Returns a parser that accepts the name of each variant of `T`. `--help` lists the variants with
/// their doc comments.
pub(super) fn create_enum_parser<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Into<&'static str> + Copy + Send + Sync,
{
    let possible_values = T::VARIANTS.iter().map(|&variant| {
        let description = variant.get_documentation().unwrap_or_default();
        PossibleValue::new(variant.into()).help(description.trim().trim_end_matches('.'))
    });
    PossibleValuesParser::new(possible_values).map(|name| {
        let variant = T::VARIANTS.iter().find(|&&variant| variant.into() == name);
        *variant.expect("clap accepts only the names of the variants")
    })
}
