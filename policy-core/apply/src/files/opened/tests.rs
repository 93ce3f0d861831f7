use fastrand::Rng;
use policy_types::interface::FileKind::*;

use super::super::tests::{file, folder, policy};
use super::*;

const TOKEN: &str = "Zr8Kq2Lm9Xw4Tb7Yc1VdHs5N";
const STAND_IN: &str = "Aa1Bb2Cc3Dd4Ee5Ff6Gg7Hh8";

/// One `.env` during a run. In each text `@@` stands for the token, and `<NAME>` for the comment in its place.
struct Run {
    policy: Policy,
    given: Environment,
    real: Vec<u8>,
    written: Option<Vec<u8>>,
    unsaved: Option<String>,
}

fn spelt(text: &str) -> String {
    text.replace("@@", TOKEN).replace('<', "# ").replace('>', " is withheld: see `envsieve explain`")
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Run {
    fn new(real: &str) -> Self {
        let given = Environment::of([("SHOP_KEY", STAND_IN)]);
        Self { policy: policy(""), given, real: spelt(real).into(), written: None, unsaved: None }
    }

    fn viewer(&self) -> Viewer<'_> {
        Viewer { policy: &self.policy, known: &[], given: &self.given }
    }

    fn opened(&self) -> OpenedFile {
        let found = FoundFile { content: Some(self.real.clone()), ..file(Dotenv, ".env", "") };
        OpenedFile {
            real: ".env".into(),
            found: vec![found],
            is_own: false,
            was_covered: false,
            written: self.written.clone(),
            unsaved: self.unsaved.clone(),
        }
    }

    fn shown(&self) -> String {
        text(&self.viewer().show(&self.opened()).unwrap().content.unwrap())
    }

    fn save(&mut self, served: Option<&str>, edited: &str) -> std::result::Result<String, String> {
        let merged = self.viewer().merge(self.opened(), served.map(str::as_bytes), edited.as_bytes());
        self.unsaved = merged.as_ref().err().map(|failure| failure.problems[0].message.clone());
        let Ok((real, written)) = merged else { return Err(self.unsaved.clone().unwrap()) };
        (self.real, self.written) = (real, Some(written));
        Ok(text(&self.real))
    }
}

#[test]
fn an_edit_keeps_every_withheld_line_in_its_place() {
    for (real, edited, expected) in [
        ("A_KEY=@@\nPORT=1\n", "<A_KEY>\nPORT=2\nNEW=x\n", "A_KEY=@@\nPORT=2\nNEW=x\n"),
        ("A_KEY=@@\nPORT=1\n", "PORT=1\n\n<A_KEY>", "PORT=1\n\nA_KEY=@@"),
        ("A_KEY=@@\nPORT=1\n", "NEW=x\nPORT=1\n", "NEW=x\nA_KEY=@@\nPORT=1\n"),
        ("PORT=1\nA_KEY=@@\n", "PORT=2", "PORT=2\nA_KEY=@@\n"),
        ("A_KEY=@@\nPORT=1\n", "", "A_KEY=@@\n"),
        ("A_KEY=\"a\n@@\"\n", "<A_KEY>\n<A_KEY>\n", "A_KEY=\"a\n@@\"\n<A_KEY>\n"),
        ("\u{feff}A_KEY=@@\r\n", "<A_KEY>\r\nPORT=1\n", "\u{feff}A_KEY=@@\r\nPORT=1\r\n"),
        ("PORT=1 # was @@\n", "PORT=2\n", "PORT=2\n# was @@\n"),
        ("A_KEY=@@\n", "X=\"\n<A_KEY>\n\"\n", "X=\"\n<A_KEY>\n\"\nA_KEY=@@\n"),
        ("A_KEY=@@\nPORT=1\nB_KEY=x@@\n", "<A_KEY>\nPORT=1\n", "A_KEY=@@\nPORT=1\nB_KEY=x@@\n"),
        ("PORT=1\nA_KEY=@@ # the shop's\n", "PORT=1\n", "PORT=1\nA_KEY=@@ # the shop's\n"),
        ("# was @@\nhunter2\nPORT=1\n", "PORT=1\n", "# was @@\nhunter2\nPORT=1\n"),
        ("PORT=1\n", "not a dotenv file", "not a dotenv file"),
    ] {
        assert_eq!(Run::new(real).save(None, &spelt(edited)), Ok(spelt(expected)), "{real}");
    }
}

#[test]
fn a_stand_in_maps_back_to_its_real_line_however_it_is_quoted() {
    let mut run = Run::new("SHOP_KEY=@@\n");
    assert_eq!(run.shown(), format!("SHOP_KEY={STAND_IN}\n"));
    let saved = run.save(None, &format!("PORT=1\nexport SHOP_KEY='{STAND_IN}'\n"));
    assert_eq!(saved, Ok(spelt("PORT=1\nSHOP_KEY=@@\n")));
    assert_eq!(run.save(None, "SHOP_KEY=other\n"), Err("it sets SHOP_KEY, which is withheld".into()));
}

#[test]
fn a_refused_edit_is_explained_in_the_next_copy_and_the_note_is_never_saved() {
    let mut run = Run::new("A_KEY=@@\n");
    assert!(run.save(None, "X=\"open\n").unwrap_err().contains("never closed"));
    assert!(run.save(None, "A_KEY=\n").is_err());
    let shown = run.shown();
    assert_eq!(shown, spelt(&format!("<A_KEY>\n{UNSAVED}it sets A_KEY, which is withheld\n")));
    assert_eq!(run.save(None, &(shown + "PORT=1\n")), Ok(spelt("A_KEY=@@\nPORT=1\n")));
    assert_eq!(run.save(None, &spelt(&format!("<A_KEY>\n{UNSAVED}why"))), Ok(spelt("A_KEY=@@\n")));
}

#[test]
fn the_note_has_a_line_of_its_own_that_ends_as_the_others_do() {
    let shown = |real| Run { unsaved: Some("why".into()), ..Run::new(real) }.shown();
    assert_eq!(shown("PORT=1\r\nA_KEY=@@"), spelt(&format!("PORT=1\r\n<A_KEY>\r\n{UNSAVED}why\r\n")));
    assert_eq!(shown("PORT=1\n"), "PORT=1\n");
}

#[test]
fn an_edit_that_changes_how_a_withheld_line_is_read_is_refused() {
    let refusal = Err("it would change how a withheld line is read".into());
    for (real, edited) in [
        // The value would run on to the quote of the withheld line.
        ("A_KEY=@@\"\nB_KEY=x@@\n", "X=\"a\\\"\n<A_KEY>\n<B_KEY>\n"),
        // In a file of Vercel's, the value would end on its first line.
        ("A_KEY=\"a\\\"\n@@\"\n", "# Created by Vercel CLI\n<A_KEY>\n"),
    ] {
        assert_eq!(Run::new(real).save(None, &spelt(edited)), refusal, "{real}");
    }
}

#[test]
fn an_append_is_added_to_what_the_file_holds_by_then() {
    let mut run = Run::new("PORT=1\nA_KEY=@@");
    assert_eq!(run.save(Some("PORT=1\n"), "PORT=1\nNEW=x\n"), Ok(spelt("PORT=1\nA_KEY=@@\nNEW=x\n")));
    assert_eq!(Run::new("A=1\nB=2\n").save(Some("A=1\n"), "A=1\nC=3\n"), Ok("A=1\nB=2\nC=3\n".into()));
    assert_eq!(Run::new("A=1\n").save(Some(""), "C=3\n"), Ok("C=3\n".into()));
}

#[test]
fn what_the_child_wrote_is_not_withheld_until_the_user_changes_it() {
    let (mut run, own) = (Run::new(""), "A_KEY=Hs5Ne3Pa6UqT41mmZr8K\nB_KEY=\n");
    run.save(None, own).unwrap();
    assert_eq!(run.shown(), own);
    run.real = spelt(&own.replace("B_KEY=", "B_KEY=@@")).into();
    assert_eq!(run.shown(), spelt(&own.replace("B_KEY=", "<B_KEY>")));
    let secrets = run.viewer().show(&run.opened()).unwrap().secrets;
    assert_eq!(Vec::from_iter(secrets.iter().map(|secret| &*secret.name)), ["B_KEY"]);
}

#[test]
fn a_copied_stand_in_is_saved_as_a_note_and_shown_as_it_was_written() {
    let (name, stand_in) = crate::files::stand_ins::entry("DB_KEY", TOKEN.as_bytes(), STAND_IN);
    let given = Environment::of([(&*name, &*stand_in), ("SALT", "made-up"), ("PORT", "1")]);
    let rules = "env.dummy = ['SALT']\nenv.allow = ['PORT']";
    for (real, notes) in [("", ""), ("A_KEY=x@@\n", "<A_KEY>\n")] {
        let mut run = Run { policy: policy(rules), given: given.clone(), ..Run::new(real) };
        let copy = spelt(&format!("{notes}PORT=1\nDB=db://a:{STAND_IN}@b\nSALT='made-up'\n"));
        assert_eq!(run.save(None, &copy), Ok(spelt(&format!("{real}PORT=1\n<DB>\n<SALT>\n"))));
        assert_eq!(run.shown(), copy);

        let longer = format!("{copy}NEW=1\n");
        assert_eq!(
            run.save(Some(&copy), &longer),
            Ok(spelt(&format!("{real}PORT=1\n<DB>\n<SALT>\nNEW=1\n")))
        );
        assert_eq!(run.shown(), longer);

        let as_saved = spelt(&format!("{notes}PORT=1\n<DB>\n<SALT>\nNEW=1\n"));
        run.save(None, &as_saved).unwrap();
        assert_eq!(run.shown(), longer);

        run.real.extend(b"DB=mine\n");
        assert_eq!(run.shown(), spelt(&format!("{notes}PORT=1\n<DB>\nSALT='made-up'\nNEW=1\nDB=mine\n")));
    }

    let mut run = Run { policy: policy(rules), given: given.clone(), ..Run::new("SALT=x@@\nPORT=1\n") };
    assert_eq!(run.save(None, &spelt("<SALT>\nPORT=2\n")), Ok(spelt("SALT=x@@\nPORT=2\n")));

    let mut run = Run { policy: policy(rules), given, ..Run::new("SALT=made-up\n") };
    assert_eq!(run.save(None, "SALT=made-up\nNEW=1\n").unwrap(), "SALT=made-up\nNEW=1\n");
}

#[test]
fn the_brokers_address_is_not_saved_either() {
    let rules = "[[broker]]\nname = 'A_KEY'\nto = ['a.test']\nbase_url = 'A_URL'";
    let given = Environment::of([("A_KEY", STAND_IN), ("A_URL", "http://127.0.0.1:9")]);
    let mut run = Run { policy: policy(rules), given, ..Run::new("") };
    let copy = format!("A_KEY={STAND_IN}\nA_URL=http://127.0.0.1:9\n");
    assert_eq!(run.save(None, &copy), Ok(spelt("<A_KEY>\n<A_URL>\n")));
}

#[test]
fn a_file_is_the_last_copy_until_others_hold_all_that_it_withholds() {
    let is_last = |real: &str, others: &[&str]| {
        let (run, others) = (
            Run::new(real),
            Vec::from_iter(others.iter().map(|other| ("b/.env".into(), spelt(other).into()))),
        );
        run.viewer().is_last_copy(&run.opened(), &others).unwrap()
    };
    assert!(!is_last("PORT=1", &[]));
    assert!(is_last("A_KEY=@@", &["<A_KEY>", "A_KEY=x@@"]));
    assert!(!is_last("A_KEY=@@\nPORT=1", &["PORT=2\nB_KEY='@@'"]));
    assert!(is_last("A_KEY=@@\nB_KEY=x@@", &["A_KEY=@@"]));
    assert!(is_last("\0@@", &["A_KEY=@@"]) && !is_last("\0@@", &["\0@@"]));
}

#[test]
fn a_file_has_the_view_of_the_innermost_cover_around_it() {
    let run = Run::new("");
    let sight = |found| {
        let opened = OpenedFile { real: "/home/ann/a/b/c".into(), found, ..OpenedFile::default() };
        let sight = run.viewer().show(&opened).unwrap();
        (sight.view, sight.writing, sight.obstruction.and_then(|obstruction| obstruction.remedy))
    };
    let remedy = Some("`envsieve expose ~/a` opens it".into());
    assert_eq!(sight(vec![folder(Store, "~/a")]), (FileView::Nothing, Writing::Apart, remedy));
    assert_eq!(
        sight(vec![folder(Hidden, "~/a"), folder(Visible, "~/a/b")]),
        (FileView::Original, Writing::Free, None)
    );
    assert_eq!(sight(vec![folder(State, "~/a")]), (FileView::ReadOnly, Writing::Refused, None));
}

/// One edit such as an agent or its tools might make, sensible or not.
fn edit(rng: &mut Rng, shown: &str) -> String {
    const PIECES: [&str; 20] = [
        "\"",
        "'",
        "`",
        "\\",
        "\\\"",
        "#",
        "=",
        " ",
        "\n",
        "\r\n",
        "\r",
        "X=",
        "X=\"",
        "PORT=1\n",
        "K0_TOKEN=",
        "export ",
        "# Created by Vercel CLI\n",
        "Y=${K1_TOKEN}\n",
        "OWN_TOKEN=Pa6UqT41mmHs5Ne3Zr8K\n",
        "\u{feff}",
    ];
    let mut lines: Vec<_> = shown.split_inclusive('\n').map(String::from).chain([String::new()]).collect();
    for _ in 0..rng.usize(1..4) {
        let (at, other, piece) =
            (rng.usize(..lines.len()), rng.usize(..lines.len()), rng.choice(PIECES).unwrap());
        match rng.u8(..6) {
            0 => lines[at].clear(),
            1 => lines.swap(at, other),
            2 => lines.insert(at, lines[other].clone()),
            3 => lines[at].insert_str(0, piece),
            4 => lines[at] = format!("{}{piece}\n", lines[at].trim_end()),
            _ => lines[at] = lines[at].replacen('#', "", 1),
        }
    }
    lines.concat()
}

#[test]
fn no_sequence_of_edits_loses_or_reveals_a_withheld_value() {
    const FORMS: [&str; 8] = [
        "K%_TOKEN=@@",
        "export K%_TOKEN=\"@@\" # the shop's",
        "K%_TOKEN='a\n@@\nb'",
        "K%_TOKEN=@@\"",
        "K%_URL=postgres://app:@@@db.test/app",
        "SHOP_KEY=@@",
        "# OLD_TOKEN=@@",
        "PORT%=1 # was @@",
    ];
    let mut saves = 0;
    for seed in 0..150 {
        let (mut rng, mut run, mut held) = (Rng::with_seed(seed), Run::new("DEBUG=true\n"), Vec::new());
        for step in 0..12 {
            let served = run.shown();
            if step == 0 || rng.u8(..4) == 0 {
                // The user saves one more secret, while the child may have its copy open.
                let secret = format!("q7{}", String::from_iter((0..22).map(|_| rng.alphanumeric())));
                let form = rng.choice(FORMS).unwrap().replace('%', &step.to_string());
                let line = form.replacen("@@", &secret, 1);
                let real = format!("{line}\n{}", text(&run.real).trim_start_matches('\u{feff}'));
                if Entries::read(real.as_bytes()).is_some() {
                    run.real = real.into();
                    held.push((secret, line.trim_start_matches(&format!("PORT{step}=1 ")).to_owned()));
                }
            }
            saves += usize::from(run.save(rng.bool().then_some(&served), &edit(&mut rng, &served)).is_ok());
            let (shown, real) = (run.shown(), text(&run.real).replace("\r\n", "\n"));
            for (secret, line) in &held {
                assert!(!shown.contains(secret), "seed {seed} reveals a value at step {step}");
                assert_eq!(real.matches(line).count(), 1, "seed {seed} loses a line at step {step}");
            }
        }
    }
    assert!(saves > 600, "only {saves} edits were saved");
}

#[test]
fn only_a_dotenv_file_takes_an_edit() {
    let run = Run::new("");
    let merged = |found: FoundFile| {
        let opened = OpenedFile { real: found.real.clone(), found: vec![found], ..OpenedFile::default() };
        run.viewer().merge(opened, None, b"A=1\n").map_err(|failure| failure.problems[0].message.clone())
    };
    assert_eq!(merged(file(Suspect, "a.json", "{}")).unwrap_err(), "it is no longer a dotenv file");
    assert_eq!(merged(file(Hidden, "a", "A=2")).unwrap_err(), "the policy hides it");
}
