//! Finds reads through an *accessor*: a function that takes a variable's name, as `required("PORT")` does.

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::aliases::Imports;
use super::code::{Argument, Sweep};
use super::language::Language;
use super::syntax::{self, assignment_target, is_upper_snake, last_line, last_word, word};

/// The most bytes between an accessor's parameter list and its look-up of the environment.
const LONGEST_ACCESSOR: usize = 4000;
/// How many accessors may wrap one another.
const DEEPEST: usize = 4;
const MOST_ACCESSORS: usize = 64;
/// Libraries whose `config("X")` or `config.get("X")` reads the environment.
const CONFIG_LIBRARIES: [&str; 3] = ["decouple", "starlette.config", "@nestjs/config"];
const WRITING_VERBS: [&str; 12] =
    ["set", "setup", "unset", "put", "del", "delete", "remove", "stub", "mock", "with", "add", "write"];

/// `receiver.function(argument`. The receiver is empty for a plain function.
struct Call<'a> {
    at: usize,
    receiver: &'a str,
    function: &'a str,
    argument: Argument<'a>,
}

/// Whether one of the words of `identifier` is `env`, as in `getEnv`, `env_int` or `envbool`.
fn speaks_of_env(identifier: &str) -> bool {
    let lower = identifier.to_ascii_lowercase();
    lower.contains("env") && !lower.contains("envelop") && !lower.contains("venv")
}

/// Whether a function's first word is a verb like `set`. In `settingFromEnv` it is not.
fn writes(function: &str) -> bool {
    let function = function.trim_start_matches('_');
    WRITING_VERBS.iter().any(|verb| {
        let Some((first, rest)) = function.split_at_checked(verb.len()) else { return false };
        first.eq_ignore_ascii_case(verb) && (rest.starts_with("env") || !rest.starts_with(char::is_lowercase))
    })
}

/// The name of the function being defined, given the text before and after a `(`. `None` for a mere call.
fn defined_function<'a>(head: &'a str, parameters: &str) -> Option<&'a str> {
    let mut head = head.trim_end();
    if head.ends_with('>') && !head.ends_with("=>") {
        head = last_line(head).split_once('<')?.0.trim_end();
    }
    let unnamed = head.trim_end_matches("function").trim_end().trim_end_matches("async");
    if let Some(name) = assignment_target(unnamed) {
        return Some(name);
    }
    let (before, name) = last_word(head);
    let has_keyword = matches!(last_word(before.trim_end()).1, "def" | "function" | "fn" | "func");
    let has_body = parameters.lines().next().is_some_and(|line| line.trim_end().ends_with('{'));
    let is_method = has_body
        && !matches!(name, "if" | "for" | "while" | "switch" | "catch")
        && last_line(before).chars().all(|c| c.is_ascii_lowercase() || c.is_whitespace());
    (has_keyword || is_method).then_some(name)
}

impl<'a> Sweep<'a> {
    pub(super) fn follow_accessors(&mut self, imports: &Imports<'a>) {
        let calls = self.calls();
        let has_config = CONFIG_LIBRARIES
            .iter()
            .any(|library| memmem::find(self.text.as_bytes(), library.as_bytes()).is_some());
        let mut accessors = FxHashSet::default();
        let mut look_ups = std::mem::take(&mut self.look_ups);
        for _ in 0..DEEPEST {
            for call in &calls {
                if let Argument::Identifier(identifier) = call.argument
                    && self.is_accessor(call, &accessors, has_config)
                {
                    look_ups.push((call.at, identifier));
                }
            }
            let known = accessors.len();
            let found = self.functions_around(&std::mem::take(&mut look_ups));
            accessors.extend(found.into_iter().take(MOST_ACCESSORS));
            if accessors.len() == known {
                break;
            }
        }
        for accessor in &accessors {
            self.offer(accessor);
        }
        for call in &calls {
            let Argument::Name(name) = call.argument else { continue };
            if !is_upper_snake(name) || self.language.is_comment(syntax::before(self.text, call.at)) {
                continue;
            }
            if self.is_accessor(call, &accessors, has_config) {
                self.clues.read(call.at, Some(name));
            } else if let Some(offer) = self.offer_needed(call, imports) {
                self.clues.read_through(call.at, name, Some(offer));
            }
        }
    }

    /// Every call whose first argument is a name or an identifier.
    fn calls(&self) -> Vec<Call<'a>> {
        let mut calls = Vec::new();
        for at in memchr::memchr_iter(b'(', self.text.as_bytes()) {
            let mut head = syntax::before(self.text, at);
            if let Some(generic) = head.strip_suffix('>') {
                head = generic.trim_end_matches(syntax::is_word).trim_end_matches(['<', ':']);
            }
            let (before, function) = last_word(head);
            if function.len() <= 2 {
                continue;
            }
            let (argument, _) = self.argument(syntax::after(self.text, at + 1));
            let receiver = match before.strip_suffix('.').map(|owner| last_word(owner).1) {
                Some("") => "(an expression)",
                Some(receiver) => receiver,
                None => "",
            };
            if !matches!(argument, Argument::Other) {
                calls.push(Call { at, receiver, function, argument });
            }
        }
        calls
    }

    /// Whether `call` reads the environment: either this file defines the function as an accessor, or its
    /// name suggests so. Going by the name also covers libraries such as django-environ.
    fn is_accessor(&self, call: &Call<'a>, accessors: &FxHashSet<&str>, has_config: bool) -> bool {
        let Call { receiver, function, .. } = *call;
        if accessors.contains(function) && (matches!(receiver, "" | "self" | "this") || is_settings(receiver))
        {
            return true;
        }
        // In Rust, `command.env("X", value)` sets a variable.
        let sets_for_child = self.language == Language::Rust && !receiver.is_empty();
        let is_config =
            has_config && (function == "config" || (function.starts_with("get") && is_settings(receiver)));
        let is_named_so = speaks_of_env(function) || receiver.eq_ignore_ascii_case("env") || is_config;
        is_named_so && !sets_for_child && !writes(function)
    }

    /// The name that another file must offer as an accessor for `call` to count as a read.
    fn offer_needed<'i>(&self, call: &'i Call<'a>, imports: &'i Imports<'a>) -> Option<&'i str> {
        // Go and Rust can call a function of another file without naming it in an import.
        let needs_import = matches!(self.language, Language::JavaScript | Language::Python);
        match call.receiver {
            "" if needs_import => imports.get(call.function).map(String::as_str),
            "" => Some(call.function),
            receiver => is_settings(receiver).then_some(call.function),
        }
    }

    /// The functions that pass their first parameter to one of `look_ups`.
    fn functions_around(&self, look_ups: &[(usize, &'a str)]) -> Vec<&'a str> {
        if look_ups.is_empty() {
            return Vec::new();
        }
        let mut definitions: FxHashMap<_, Vec<_>> =
            look_ups.iter().map(|(_, identifier)| (*identifier, Vec::new())).collect();
        for at in memchr::memchr_iter(b'(', self.text.as_bytes()) {
            let parameters = syntax::after(self.text, at + 1);
            let first = parameters.trim_start().trim_start_matches(['&']).trim_start_matches("self,");
            if let Some(same_parameter) = definitions.get_mut(word(first.trim_start()).0)
                && let Some(function) = defined_function(syntax::before(self.text, at), parameters)
            {
                same_parameter.push((at, function));
            }
        }
        let around = |&(at, identifier): &(usize, &'a str)| {
            let candidates = definitions.get(identifier)?;
            let nearest = candidates.partition_point(|(start, _)| *start < at).checked_sub(1)?;
            let &(start, function) = candidates.get(nearest)?;
            let has_ended =
                || ["\n}", "\ndef ", "\nclass "].iter().any(|end| self.text[start..at].contains(end));
            (function.len() > 2 && at - start <= LONGEST_ACCESSOR && !has_ended()).then_some(function)
        };
        look_ups.iter().filter_map(around).collect()
    }
}

/// Whether a method of `receiver` may be an accessor. A `get` is far too common to count on any object.
fn is_settings(receiver: &str) -> bool {
    let lower = receiver.to_ascii_lowercase();
    speaks_of_env(receiver) || ["conf", "cfg", "setting", "util"].iter().any(|word| lower.contains(word))
}

#[cfg(test)]
mod tests {
    use super::super::names_in;

    #[test]
    fn an_accessor_is_followed_through_wrappers_and_imports() {
        let library = "const setting = <K extends Key>(key: K) => process.env[key as string];
export function required(name: string) {\n  return setting(name) ?? fail();\n}\nsetting('A');";
        let user = "import { required as need, translate } from './library';\nneed('B'); translate('HELLO');";
        let stranger = "function required(field) {}\nrequired('NOT_A_VARIABLE');";
        assert_eq!(names_in(&[("library.ts", library), ("user.ts", user), ("other.ts", stranger)]), "A B");
    }

    #[test]
    fn accessors_are_followed_in_python_go_and_rust() {
        let files = [
            ("a.py", "def flag(name, default=False):\n    return os.getenv(name) == '1'\nflag('A')"),
            ("b.go", "func must(key string) string {\n\treturn os.Getenv(key)\n}"),
            ("c.go", "var port = must(\"B\")"),
            ("d.rs", "fn need(name: &str) -> String { env::var(name).unwrap() }\nfn f() { need(\"C\"); }"),
        ];
        assert_eq!(names_in(&files), "A B C");
    }

    #[test]
    fn a_librarys_accessor_is_known_by_its_name_and_a_setter_is_none() {
        let python =
            "from decouple import config\nenv('A'), env.bool('B'), config('C'), patch.setenv('X', '1')";
        let rust = "command.env(\"Y\", value); env::set_var(\"Z\", value);";
        assert_eq!(names_in(&[("a.py", python), ("b.rs", rust)]), "A B C");
    }
}

#[test]
fn only_a_whole_verb_makes_a_function_a_writer() {
    assert!(["setEnv", "setenv", "_set_env", "Setenv"].into_iter().all(writes));
    assert!(!["settingFromEnv", "addressFromEnv"].into_iter().any(writes));
}
