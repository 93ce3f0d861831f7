//! What the Rust SDK promises beyond the conformance cases.

#![cfg(unix)]

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Mutex};

use envsieve::process::{Invocation, Stdio};
use envsieve::{Audit, Environment, Policy};

const TOKEN: &str = "Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N";

fn policy() -> Policy {
    Policy::parse("version = 1\nenv = { allow = ['A*', 'PATH'], set = ['RUN_ID'] }").unwrap()
}

#[test]
fn bytes_that_are_not_utf8_pass_intact() {
    let (name, value) = (OsStr::from_bytes(b"A\xff"), OsStr::from_bytes(b"\xfe\x80"));
    assert_eq!(policy().filter([(name, value)]).unwrap().get(name), Some(value));
}

#[test]
fn apply_filters_a_std_command_and_checks_what_was_set_on_it() {
    let policy = Policy::parse("version = 1\nenv = { allow = ['PATH'], set = ['RUN_ID'] }").unwrap();
    let mut command = std::process::Command::new("/usr/bin/env");
    let output = policy.apply(command.env("RUN_ID", "r1").env_remove("PATH")).unwrap().output().unwrap();
    // The output is not compared whole, since any safeguard variables of this process are passed on too.
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(
        shown.lines().any(|line| line == "RUN_ID=r1") && !shown.lines().any(|line| line.starts_with("PATH="))
    );
    assert_eq!(policy.apply(command.env("OTHER", "1")).unwrap_err().code(), "set-refused");
}

#[test]
fn threads_share_one_policy() {
    let policy = policy();
    std::thread::scope(|scope| {
        for thread in 0..40 {
            let (policy, name) = (&policy, format!("A{thread}"));
            scope.spawn(move || {
                for _ in 0..200 {
                    assert!(policy.filter([(&*name, "1"), ("B", "2")]).unwrap().names().eq([&*name]));
                }
            });
        }
    });
}

#[test]
fn a_trap_grants_nothing_and_the_next_call_works() {
    let policy = policy().with_memory_limit(4 << 20).unwrap();
    for _ in 0..3 {
        let error = policy.filter([("A", "x".repeat(8 << 20))]).unwrap_err();
        assert_eq!((error.code(), error.to_string().contains("limit of 4 MiB")), ("engine", true));
        assert_eq!(policy.filter([("A", "1")]).unwrap().len(), 1);
    }
}

#[test]
fn a_trap_in_mid_stream_lets_nothing_more_through_and_harms_no_other_redactor() {
    let policy = policy().with_memory_limit(4 << 20).unwrap();
    let [mut broken, mut other] = [(); 2].map(|()| policy.redactor([("A_TOKEN", TOKEN)]).unwrap());
    assert_eq!(broken.push(&TOKEN.as_bytes()[..6]).unwrap(), b"");
    broken.add("HUGE", "Zq8".repeat(100_000)).unwrap();
    assert_eq!(broken.push(b"q2").unwrap_err().code(), "engine");
    assert!(broken.push(TOKEN.as_bytes()).is_err() && broken.idle().is_err() && broken.finish().is_err());
    assert_eq!(other.redact(TOKEN.as_bytes()).unwrap(), b"[redacted:A_TOKEN]");
}

#[test]
fn the_writer_masks_across_writes() {
    let mut writer = policy().redactor([("A_TOKEN", TOKEN)]).unwrap().writer(Vec::new());
    write!(writer, "a {}", &TOKEN[..9]).unwrap();
    write!(writer, "{} Zr8", &TOKEN[9..]).unwrap();
    assert_eq!(writer.finish().unwrap(), b"a [redacted:A_TOKEN] Zr8");
}

#[test]
fn a_child_can_be_talked_to_and_killed() {
    let mut command = policy().command("/bin/cat");
    command.candidates([("A_TOKEN", TOKEN)]).stdin(std::process::Stdio::piped()).stdout(Stdio::Piped);
    let mut child = command.spawn().unwrap();
    write!(child.stdin.as_ref().unwrap(), "{TOKEN}").unwrap();
    let mut reply = [0; 18];
    child.stdout.as_ref().unwrap().read_exact(&mut reply).unwrap();
    assert_eq!(&reply, b"[redacted:A_TOKEN]");
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(policy().command("no-such-program").spawn().unwrap_err().code(), "not-found");
}

#[test]
fn the_audit_sink_gets_a_record_and_can_refuse_the_grant() {
    let lines = Arc::new(Mutex::new(String::new()));
    let sink = lines.clone();
    let audited = policy().with_audit(Audit::to(move |line| {
        sink.lock().unwrap().push_str(line);
        Ok(())
    }));
    audited.filter([("A_TOKEN", TOKEN), ("B", "1")]).unwrap();
    assert!(lines.lock().unwrap().contains(r#""kept":["A_TOKEN"],"withheld":["B"]"#));
    let failing = policy().with_audit(Audit::to(|_| Err(std::io::ErrorKind::StorageFull.into())));
    assert_eq!(failing.command("/bin/true").status().unwrap_err().code(), "audit-failed");
}

#[test]
fn debug_shows_names_and_no_value() {
    let environment = Environment::from([("A_TOKEN", TOKEN)]);
    let (plan, epilogue) = policy().plan(&environment, Invocation::new(["echo", TOKEN])).unwrap();
    let mut command = policy().command("true");
    let shown = format!(
        "{environment:?} {plan:?} {epilogue:?} {:?} {:?}",
        plan.secrets().redactor(),
        command.set("A", TOKEN)
    );
    assert!(
        shown.contains("A_TOKEN") && !shown.contains(&TOKEN[..6]) && !shown.contains("90, 114"),
        "{shown}"
    );
}

#[test]
fn a_descriptor_that_another_thread_opens_meanwhile_does_not_reach_the_child() {
    let (policy, is_done) = (policy(), std::sync::atomic::AtomicBool::new(false));
    let listings: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(std::sync::atomic::Ordering::Relaxed) {
                let inheritable =
                    rustix::fs::open("/dev/zero", rustix::fs::OFlags::RDONLY, rustix::fs::Mode::empty());
                std::thread::sleep(std::time::Duration::from_micros(200));
                drop(inheritable);
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        let listings = (0..60).map(|_| policy.command("/bin/ls").args(["-l", "/dev/fd/"]).output()).collect();
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        listings
    });
    for listing in listings {
        let listing = String::from_utf8(listing.unwrap().stdout).unwrap();
        assert!(listing.contains("/dev/null") && !listing.contains("/dev/zero"), "{listing}");
    }
}

#[test]
fn nothing_waits_for_a_pipe_that_is_read_only_after_the_child_has_ended() {
    let mut writer = policy().command("/usr/bin/head");
    let mut child = writer.args(["-c", "100000", "/dev/zero"]).stdout(Stdio::Piped).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {}
    assert_eq!(child.wait_with_output().unwrap().stdout.len(), 100_000);

    let mut endless = policy().command("/usr/bin/yes").stdout(Stdio::Piped).spawn().unwrap();
    endless.stdout.as_ref().unwrap().read_exact(&mut [0]).unwrap();
    endless.kill().unwrap();
    assert_eq!(endless.wait().unwrap().code(), None);
}

#[test]
fn an_error_masks_a_secret_in_the_programs_name() {
    let error =
        policy().command(format!("psql {TOKEN}")).candidates([("A_TOKEN", TOKEN)]).spawn().unwrap_err();
    assert_eq!(error.to_string(), "cannot run psql [redacted:A_TOKEN]: No such file or directory");
}
