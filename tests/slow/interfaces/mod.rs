//! Checks the interfaces that users' scripts and programs depend on against committed records.
//!
//! After an intended change, `DOTCHECK_UPDATE_RECORDS=1` rewrites the records.

mod documented_api;
mod json_keys;
mod record;
mod stimulus_digests;
