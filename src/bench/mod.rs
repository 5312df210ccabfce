//! Defines what a check runs on (its target): either a unit as dotcheck's built-in models implement
//! it, or a user's design that a bench file describes.

mod design;
mod draft;
mod load;
mod role_inference;
mod schema;
mod target;
mod validation;
mod values;
mod variants;

pub use dotcheck_core::batch::Top;
pub(crate) use draft::{BenchDraft, DraftRequest};
pub use target::Target;
pub(crate) use target::{TargetOrigin, UserModel};
