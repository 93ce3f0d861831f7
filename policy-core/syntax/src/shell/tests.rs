use std::io::Write;
use std::process::Stdio;

use super::*;

/// The words of each simple command, in order.
fn words_of(commands: &[Command<'_>]) -> Vec<Vec<String>> {
    let of_one = |command: &Command<'_>| match &command.form {
        Form::Simple(words) => vec![words.iter().map(|word| unquoted(word)).collect()],
        Form::Pipeline(inner) | Form::Compound(inner) | Form::For(_, _, inner) => words_of(inner),
        Form::Function(_, body) => words_of(std::slice::from_ref(body)),
    };
    commands.iter().flat_map(of_one).collect()
}

fn pick(rng: &mut fastrand::Rng, choices: &[&str], most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| *rng.choice(choices).unwrap()).collect()
}

/// A word in which each expansion gives the text that it is written as, so that bash's result compares.
fn some_word(rng: &mut fastrand::Rng) -> String {
    let bare =
        ["a", "é", "x#", "=", "\\ ", "\\'", "\\\"", "\\\\", "\\;", "\\$", "a\\\nb", "$V\"\"", "${W}", "''"];
    let single = ["a", " ", "\"", "\\", "$V", "#", ")", "\n", "`", "<<a"];
    let double = ["a ", "'", "\\\"", "\\\\", "\\a", "\\$", " #", ";", "(", "\n", "\\\n", "$V ", "${W}", "}"];
    let piece = |_| match rng.u8(..5) {
        0 => format!("'{}'", pick(rng, &single, 4)),
        1 => format!("\"{}\"", pick(rng, &double, 4)),
        2 => format!("$'{}'", pick(rng, &["a", "\\'", "\\\\", "\"", " ", "$V"], 4)),
        _ => pick(rng, &bare, 2),
    };
    (0..3).map(piece).collect()
}

/// A script that runs each of its `p` commands once, in order.
fn some_script(rng: &mut fastrand::Rng, depth: u8) -> String {
    if depth == 0 {
        let gap = pick(rng, &[" ", "\t", " \\\n"], 2);
        return format!("p {}{gap}{}", some_word(rng), some_word(rng));
    }
    let forms = [
        "@; @",
        "@ && @",
        "@ # it's (\n@",
        "( @ ) 2>&1",
        "{ @; } | cat",
        "if @; then @; fi",
        "for i in 1; do @; done",
        "for ((i=0; i<1<<0; i++)); do @; done",
        "while @; do @; break; done </dev/null",
        "case a in b|c) ;; (a) @ ;; esac",
        "f() { @; }; f",
        "[[ a < b && ( a ) ]] && @",
        ": <<E\np 'not\n E\nE\n@",
        ": <<-'E F' <<\\G\n\tp \"\n\tE F\n$(\nG\n@",
        "x=(a ')' b) y=$((1<<2)) z=`: \\`:\\` #'`; @",
        ": \"$(case a in a) : ')' \"(\" ;; esac # )\n)\" ${x:-'}'} \"${x:-\"}\"}\"; @",
        ": \"$(cat <<'E'\nit's )\nE\n)\" <(:); @",
    ];
    let mut pieces = rng.choice(forms).unwrap().split('@');
    let first = pieces.next().unwrap().to_owned();
    // A function's name is its own, or an inner one would replace it.
    let named =
        |piece: &str| piece.replace("f()", &format!("f{depth}()")).replace("}; f", &format!("}}; f{depth}"));
    pieces.fold(named(&first), |script, piece| script + &some_script(rng, depth - 1) + &named(piece))
}

#[test]
fn commands_and_words_are_those_that_bash_runs() {
    let mut rng = fastrand::Rng::with_seed(1);
    let scripts: Vec<_> = (0..400).map(|round: u16| some_script(&mut rng, (round % 4) as u8)).collect();
    let mut bash = std::process::Command::new("bash");
    let bash = bash.env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut bash = bash.spawn().unwrap();
    let prelude = "V='$V' W='${W}'; p() { printf '%s\\1' p \"$@\"; }";
    let (all, mut input) = (scripts.join("\nprintf '\\2'\n"), bash.stdin.take().unwrap());
    std::thread::spawn(move || writeln!(input, "{prelude}\n{all}").unwrap());
    let printed = String::from_utf8(bash.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(printed.split('\u{2}').count(), scripts.len());
    for (script, printed) in scripts.iter().zip(printed.split('\u{2}')) {
        let commands = words_of(&parse(script).unwrap_or_else(|| panic!("{script}")));
        let words = commands.into_iter().filter(|words| words[0] == "p").flatten();
        assert_eq!(words.map(|word| word + "\u{1}").collect::<String>(), printed, "{script}");
    }
}

#[test]
fn a_word_loses_its_quotes_and_ends_where_the_shell_ends_it() {
    let text = |script: &str| Word::read(script.as_bytes()).map(|word| String::from_utf8(word.text).unwrap());
    assert_eq!(text(r#"'a'\''b'"c\"d\e"\ f; g"#).unwrap(), r#"a'bc"d\e f"#);
    assert_eq!(text(r#""$(pass show "a) b")"/x y"#).unwrap(), r#"$(pass show "a) b")/x"#);
    assert_eq!(text("#a#b c").unwrap(), "#a#b");
    assert_eq!(text("'open"), None);
}

#[test]
fn no_text_traps() {
    let pieces: Vec<_> =
        "' \" ` \\ $ ( ) { } (( $( ${ $' < > << <<- # ; ;; & | = ! \n \r \t a é 2 case in esac if fi for done [[ function"
            .split(' ')
            .chain([" ", " "])
            .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let deep = ["(", "( ", "$(", "\"${", "{ ", "a() ", "<<a ", "if "].map(|opener| opener.repeat(50_000));
    for text in (0..50_000).map(|_| pick(&mut rng, &pieces, 16)).chain(deep) {
        let ranges: Vec<_> = Lexer::new(text.as_bytes()).map(|token| token.range).collect();
        assert!(ranges.is_sorted_by(|a, b| a.end <= b.start), "{text}");
        assert!(Word::read(text.as_bytes()).is_none_or(|word| word.length <= text.len()), "{text}");
        parse(&text).as_deref().map(words_of);
        expansions(None, &text);
        expansions(Some(Nest::HereDocument), &text);
    }
}
