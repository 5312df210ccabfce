//! Compares the models with results that F. A. Khattak and M. Mikaitis recorded on real GPUs.

use dotcheck_core::files::list_file_names;

use crate::common::{TestDirectory, get_test_data_path};

/// The profiles whose recorded instruction has a structure that the RTL does not implement.
const PROFILES_WITHOUT_RTL: [&str; 4] = [
    "b200-e4m3-fp16",
    "b200-e4m3-fp32",
    "b200-e5m2-fp32",
    "h100-e4m3-fp16",
];

#[test]
#[ignore = "needs DOTCHECK_TEST_DATA"]
fn models_reproduce_every_recording() {
    let directory = TestDirectory::new();
    let capture_directory = get_test_data_path("captures");
    let file_names = list_file_names(&capture_directory, "csv").unwrap();
    assert_eq!(file_names.len(), 27);
    for file_name in file_names {
        let profile = file_name.file_stem().unwrap().to_str().unwrap();
        let has_rtl = !PROFILES_WITHOUT_RTL.contains(&profile);
        let models = if has_rtl {
            "golden,cmodel,rtl"
        } else {
            "golden,cmodel"
        };
        let path = capture_directory.join(&file_name);
        let command = format!(
            "replay {profile} '{}' --models {models} --json",
            path.display()
        );
        let summary = directory
            .run_dotcheck(&command)
            .assert_exit_code(0)
            .parse_json();
        assert_eq!(summary["vectors"], 1000, "{profile}");
    }
}
