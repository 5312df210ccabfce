//! Tests the files that `compare --curate` writes.

use crate::common::TestDirectory;

#[test]
fn curate_replaces_only_files_that_it_wrote() {
    let directory = TestDirectory::new();
    let command = "compare --op matmul --terms 4 --curate integers --out";
    directory.write_file("expected.npy", "user data");
    directory
        .run_dotcheck(&format!("{command} ."))
        .assert_exit_code(2);
    assert_eq!(directory.read_file("expected.npy"), "user data");
    assert!(!directory.get_path("A.npy").exists());
    // The second run replaces the files of the first.
    for _ in 0..2 {
        directory
            .run_dotcheck(&format!("{command} case"))
            .assert_exit_code(0);
    }
}
