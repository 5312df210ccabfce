//! The library of profiles: the built-in ones from `profiles/`, and those that a user adds.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::profile_file::{Profile, read_profiles};
use crate::error::{Error, Result, bail};
use crate::files::list_file_names;
use crate::text::TomlFile;

/// The environment variable that lists a user's profile files and directories, in `PATH` syntax.
pub const PROFILES_VARIABLE: &str = "DOTCHECK_PROFILES";

fn sort_by_name(mut profiles: Vec<Profile>) -> Vec<Profile> {
    profiles.sort_by(|left, right| left.name.cmp(&right.name));
    profiles
}

pub(super) fn get_built_in_profiles() -> &'static [Profile] {
    static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
        let mut profiles = Vec::new();
        for file in [
            TomlFile::new("amd.toml", include_str!("../../profiles/amd.toml")),
            TomlFile::new("generic.toml", include_str!("../../profiles/generic.toml")),
            TomlFile::new("nvidia.toml", include_str!("../../profiles/nvidia.toml")),
        ] {
            read_profiles(&file, &mut profiles).expect("the built-in profiles are valid");
        }
        sort_by_name(profiles)
    });
    &PROFILES
}

/// Returns the `.toml` files in `path`, sorted by name, or `path` itself if it is not a directory.
fn list_profile_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    Ok(list_file_names(path, "toml")?
        .iter()
        .map(|name| path.join(name))
        .collect())
}

fn read_user_profiles() -> Result<Vec<Profile>> {
    let Some(path_list) = std::env::var_os(PROFILES_VARIABLE) else {
        return Ok(Vec::new());
    };
    // A user's profile may start from a built-in one, and must not reuse its name.
    let mut library = get_built_in_profiles().to_vec();
    for path in std::env::split_paths(&path_list).filter(|path| !path.as_os_str().is_empty()) {
        let previous_count = library.len();
        for file_path in list_profile_files(&path)? {
            read_profiles(&TomlFile::read(&file_path)?, &mut library)?;
        }
        if library.len() == previous_count {
            bail!("{} defines no profile", path.display());
        }
    }
    Ok(library.split_off(get_built_in_profiles().len()))
}

/// Returns the profiles of the files that [`PROFILES_VARIABLE`] lists. The files are read once.
pub fn load_user_profiles() -> Result<&'static [Profile]> {
    static PROFILES: LazyLock<Result<Vec<Profile>, String>> = LazyLock::new(|| {
        read_user_profiles().map_err(|error| format!("{PROFILES_VARIABLE}: {error}"))
    });
    PROFILES
        .as_deref()
        .map_err(|message| Error::Input(message.clone()))
}

/// Returns all profiles, sorted by name. If the user's files are invalid, their profiles are
/// omitted, and [`load_user_profiles`] returns the error.
pub fn get_profiles() -> &'static [Profile] {
    static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
        sort_by_name(
            [
                get_built_in_profiles(),
                load_user_profiles().unwrap_or_default(),
            ]
            .concat(),
        )
    });
    &PROFILES
}
