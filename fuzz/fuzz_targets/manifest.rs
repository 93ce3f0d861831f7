//! A project's manifest, and after a NUL, Vercel's listing; either as `projects.json`.
#![no_main]

use policy_core::interface::{Coverage, EndedRun, Input, Layout, Listing, LockOn, RefreshRequest};
use policy_core::policy::Policy;
use policy_core::project::{self, OpenManifest};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut parts = data
        .split(|&byte| byte == 0)
        .map(|content| Input { name: "input".into(), content: content.to_vec() });
    let (Some(manifest), Some(listing)) = (parts.next(), parts.next()) else { return };
    let layout = Layout { tree: Some("/root/tree".into()), ..Layout::default() };
    let _ = project::registered(&listing, "/root")
        .map(|projects| project::project_for(&projects, &layout, false));
    let base = Policy::parse("version = 1").expect("the empty policy loads");
    let outputs = [listing.clone()];
    let listing = Listing { pages: vec![listing], shared_pages: Vec::new(), coverage: Coverage::Everything };
    if let Ok(open) = OpenManifest::new(&base, "shop", &manifest) {
        let _ = open.locate(&listing, &["DATABASE_URL".into()]);
        let held = vec!["DATABASE_URL".into()];
        open.auth_failure(&EndedRun {
            held,
            outputs: outputs.into(),
            rejected: Vec::new(),
            exited_0: false,
            lock_on: LockOn::Always,
        });
    }
    let mut request = RefreshRequest {
        manifest,
        is_new: false,
        listing,
        target: "production".into(),
        drop_blockers: true,
        now: "now".into(),
    };
    if let Some(text) = project::refresh(&request).ok().and_then(|refreshed| refreshed.text) {
        request.manifest.content = text.into();
        assert_eq!(project::refresh(&request).expect("a refreshed manifest loads").text, None);
    }
});
