//! Replays the directed corner cases on the golden model and the C-model.

use crate::common::TestDirectory;
use crate::common::corners::{CASES_WITHOUT_RTL, FUSED_CASES};

#[test]
fn corner_cases_pass_only_with_expected_result() {
    let directory = TestDirectory::new();
    for case in FUSED_CASES.iter().chain(&CASES_WITHOUT_RTL) {
        let command = format!("replay {} corner.csv --models golden,cmodel", case.profile);
        directory
            .write_file("corner.csv", case.format_vector_file(case.d))
            .run_dotcheck(&command)
            .assert_exit_code(0);
        directory
            .write_file("corner.csv", case.format_vector_file(case.d ^ 1))
            .run_dotcheck(&command)
            .assert_exit_code(1)
            .assert_output_contains("file differs from golden and cmodel");
    }
}
