//! Git's index, which an agent can write. No content may bring down the program, or lead out of the work tree.
#![no_main]

use envsieve_search::git::{Blobs, Repository};

thread_local!(static TREE: tempfile::TempDir = tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    TREE.with(|tree| {
        let tree = tree.path();
        std::fs::create_dir_all(tree.join(".git/objects")).unwrap();
        std::fs::write(tree.join(".git/index"), data).unwrap();
        let repository = Repository::at(tree).unwrap();
        for path in repository.tracked_below(&tree.join("api")) {
            assert!(path.starts_with(tree.join("api")) && path.iter().all(|name| name != ".."));
            Blobs::default().of(&repository, &path);
        }
    });
});
