//! Describes the arithmetic of a unit as data, and holds the profiles of real devices.
//!
//! ```
//! # use dotcheck_core as dotcheck;
//! use dotcheck::unit::Unit;
//!
//! let unit: Unit = "h100-fp16-fp32:frac_bits=24".parse()?;
//! assert_eq!((unit.block, unit.frac_bits), (16, Some(24)));
//! # Ok::<(), dotcheck::Error>(())
//! ```

mod definition;
mod ignored_keys;
mod key_change;
mod key_text;
mod keys;
mod library;
mod limits;
mod model_support;
mod order;
mod profile_file;
mod scale;
mod settings;
mod spec;
#[cfg(test)]
mod tests;
mod validation;

pub use definition::{Nan, Normalize, Operands, Structure, Unit};
pub use ignored_keys::IgnoredKey;
pub use key_change::KeyChange;
pub(crate) use key_text::parse_integer;
pub use keys::Key;
pub use library::{PROFILES_VARIABLE, get_profiles, load_user_profiles};
pub use limits::{MAX_BLOCK, MAX_FRAC_BITS, MAX_LANES};
pub use order::{Node, Order};
pub use profile_file::{Evidence, Profile};
pub use scale::Scale;
pub use settings::Settings;
pub(crate) use spec::{SpecError, parse_unit_spec};
