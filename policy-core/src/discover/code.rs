//! Reads of the environment in JavaScript, Python, Rust and Go. Bundles and half-written files must
//! do too, so this looks around each mention of the environment and does not parse the language.

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Found, Language, is_word, last_word, word};

/// How far around a mention its meaning is looked for.
const NEAR: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mention {
    /// The environment as a map.
    Map,
    /// A function that takes a name.
    Call,
    /// A library's option that names a variable, as in `envvar="X"`.
    Label,
    /// Something that may read anything.
    All,
}

fn mentions(language: Language) -> &'static [(&'static str, Mention)] {
    use Mention::*;
    match language {
        Language::JavaScript => &[
            ("process.env", Map),
            ("process?.env", Map),
            ("process[\"env\"]", Map),
            ("process['env']", Map),
            ("import.meta.env", Map),
            ("Bun.env", Map),
            ("Deno.env", Map),
        ],
        Language::Python => &[
            ("environ", Map),
            ("environb", Map),
            ("getenv", Call),
            ("getenvb", Call),
            ("envvar", Label),
            ("BaseSettings)", All),
        ],
        Language::Rust => &[
            ("env::var", Call),
            ("var_os", Call),
            ("env!", Call),
            ("option_env!", Call),
            ("env::vars", All),
            ("vars_os", All),
            ("env = \"", Label),
        ],
        _ => &[
            ("Getenv", Call),
            ("LookupEnv", Call),
            ("os.Environ", All),
            ("os.ExpandEnv", All),
            ("env:\"", Label),
        ],
    }
}

struct Sweep<'a> {
    text: &'a str,
    language: Language,
    /// Constants that hold a name, as in `KEY = "X"`. `None` where there are two.
    constants: std::cell::OnceCell<FxHashMap<&'a str, Option<&'a str>>>,
    aliases: FxHashSet<&'a str>,
    found: Vec<Found<'a>>,
}

pub(super) fn reads(text: &str, language: Language) -> Vec<Found<'_>> {
    let mut sweep = Sweep {
        text,
        language,
        constants: Default::default(),
        aliases: FxHashSet::default(),
        found: Vec::new(),
    };
    for &(needle, mention) in mentions(language) {
        sweep.each(needle, |sweep, at, before, after| sweep.mention(mention, at, before, after));
    }
    if language == Language::JavaScript {
        sweep.each("process", Sweep::import_of_env);
    }
    // Through an alias, only what is spelt like a variable counts: the word may have other uses.
    for alias in std::mem::take(&mut sweep.aliases).into_iter().filter(|alias| alias.len() > 2).take(64) {
        let from = sweep.found.len();
        sweep.each(alias, |sweep, at, before, after| sweep.mention(Mention::Map, at, before, after));
        let is_variable = |name: &str| name.contains('_') || !name.contains(char::is_lowercase);
        let through = sweep.found.split_off(from);
        sweep.found.extend(through.into_iter().filter(|(_, name)| name.is_some_and(is_variable)));
    }
    sweep.found
}

/// The string literal that `text` starts with, if it could be a name, and the rest.
fn literal(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start().trim_start_matches(['b', 'r']);
    let quote = text.chars().next().filter(|c| "\"'`".contains(*c))?;
    let inner = text.get(1..)?;
    let (name, rest) = inner.split_at(inner.find(|c| !is_word(c) && !"-.()".contains(c))?);
    Some((name, rest.strip_prefix(quote)?)).filter(|_| !name.is_empty())
}

fn is_assigned(after: &str) -> bool {
    after.trim_start_matches(' ').strip_prefix('=').is_some_and(|rest| !rest.starts_with(['=', '>']))
}

impl<'a> Sweep<'a> {
    /// Visits each place where `needle` stands outside a comment line, as a word or after a `_`, which
    /// covers a bundler's `node_process.env` and a copy such as `self._environ`.
    fn each(&mut self, needle: &str, mut visit: impl FnMut(&mut Self, usize, &'a str, &'a str)) {
        let text = self.text;
        for at in memmem::find_iter(text.as_bytes(), needle) {
            let end = at + needle.len();
            let before = text.get(text.ceil_char_boundary(at.saturating_sub(NEAR))..at).unwrap_or_default();
            let after = text.get(end..text.floor_char_boundary(end + NEAR)).unwrap_or_default();
            let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
            let is_comment = if self.language == Language::Python {
                line.starts_with('#') || line.starts_with("from os import")
            } else {
                line.starts_with("//") || line.starts_with("* ")
            };
            let is_in_a_word = before.ends_with(char::is_alphanumeric)
                || (needle.ends_with(is_word) && after.starts_with(is_word));
            if !is_comment && !is_in_a_word {
                visit(self, at, before, after);
            }
        }
    }

    fn mention(&mut self, mention: Mention, at: usize, before: &'a str, after: &'a str) {
        match mention {
            Mention::Map => self.map(at, before, after),
            Mention::Call => self
                .found
                .extend(after.trim_start().strip_prefix('(').map(|argument| (at, self.argument(argument).0))),
            Mention::All => self.found.push((at, None)),
            Mention::Label => {
                let name = after
                    .trim_start()
                    .strip_prefix('=')
                    .and_then(literal)
                    .map_or(word(after).0, |(name, _)| name);
                self.found.extend(
                    (!name.is_empty() && !name.contains(char::is_lowercase)).then_some((at, Some(name))),
                );
            }
        }
    }

    /// The name that an argument or index gives, if it is one literal or constant, and the rest.
    fn argument(&self, text: &'a str) -> (Option<&'a str>, &'a str) {
        let (name, rest) = literal(text).map(|(name, rest)| (Some(name), rest)).unwrap_or_else(|| {
            let (constant, rest) = word(text.trim_start());
            (self.constant(constant), rest)
        });
        let rest = rest.trim_start();
        (name.filter(|_| rest.starts_with([',', ')', ']'])), rest)
    }

    fn constant(&self, wanted: &str) -> Option<&'a str> {
        let all = self.constants.get_or_init(|| {
            let mut all = FxHashMap::default();
            for at in memchr::memchr_iter(b'=', self.text.as_bytes()) {
                let (before, after) = self.text.split_at(at);
                let Some((name, rest)) = after.get(1..).and_then(literal) else { continue };
                let before = before
                    .trim_end()
                    .trim_end_matches("&str")
                    .trim_end_matches("str")
                    .trim_end_matches([':', ' ']);
                let is_whole = !rest.trim_start_matches(' ').starts_with(['+', '.', '%']);
                all.entry(last_word(before).1)
                    .and_modify(|known| *known = None)
                    .or_insert(is_whole.then_some(name));
            }
            all
        });
        // A lower-case variable may be given other values that this does not see.
        all.get(wanted).copied().flatten().filter(|_| wanted.contains(char::is_uppercase))
    }

    fn map(&mut self, at: usize, before: &'a str, after: &'a str) {
        let owner = before.strip_suffix('.').map(last_word);
        let before = owner.map_or(before, |(before, _)| before).trim_end();
        if self.language == Language::Python
            && !owner.map_or_else(|| self.imports_environ(), |(_, module)| module.ends_with("os"))
            && !after.starts_with(['[', '.'])
        {
            return;
        }
        let access = after.trim_start().trim_start_matches(['?', '!']);
        let (member, rest) =
            access.strip_prefix('.').map_or(("", access), |member| word(member.trim_start()));
        let is_write = |rest: &str| is_assigned(rest) || matches!(last_word(before).1, "delete" | "del");
        let name = match (member, rest.strip_prefix('('), rest.strip_prefix('[')) {
            ("get" | "has" | "pop" | "setdefault" | "hasOwnProperty", Some(argument), _) => {
                self.argument(argument).0
            }
            ("update" | "set" | "delete" | "clear", Some(_), _) => return,
            ("", _, Some(index)) => match self.argument(index) {
                (_, rest) if is_write(rest.trim_start_matches(']')) => return,
                (name, _) => name,
            },
            ("", ..) => return self.whole(at, before),
            (_, None, _) if is_write(rest) => return,
            (_, None, _) if self.language == Language::JavaScript => Some(member),
            _ => None,
        };
        self.found.push((at, name));
    }

    fn imports_environ(&self) -> bool {
        self.text.lines().take(500).any(|line| line.starts_with("from os import") && line.contains("environ"))
    }

    /// The environment used as a whole: tested with `in`, taken apart, given another name or passed on.
    fn whole(&mut self, at: usize, before: &'a str) {
        if let Some(tested) = before
            .strip_suffix(" in")
            .or_else(|| before.strip_suffix("in").filter(|rest| rest.ends_with(['"', '\''])))
        {
            let tested = tested.trim_end().trim_end_matches(" not");
            let name = tested
                .strip_suffix(['"', '\''])
                .map(|inner| last_word(inner).1)
                .or_else(|| self.constant(last_word(tested).1));
            return self.found.push((at, name.filter(|name| !name.is_empty())));
        }
        let target = before.strip_suffix('=').map(str::trim_end).unwrap_or_default();
        let Some((_, fields)) = target.strip_suffix('}').and_then(|pattern| pattern.rsplit_once('{')) else {
            self.aliases.insert(last_word(target).1);
            return self.found.push((at, None));
        };
        for field in fields.split(',').map(str::trim).filter(|field| !field.is_empty()) {
            let name = literal(field).map_or(word(field).0, |(name, _)| name);
            self.found.push((at, Some(name).filter(|name| !name.is_empty())));
        }
    }

    /// `import { env } from "node:process"`, and `const { env } = process`.
    fn import_of_env(&mut self, _: usize, before: &'a str, after: &'a str) {
        let source = before
            .trim_end_matches("node:")
            .trim_end_matches(['"', '\'', '(', ' '])
            .trim_end_matches("require");
        let names = source.trim_end().trim_end_matches("from").trim_end_matches(['=', ' ']).strip_suffix('}');
        let names = names.and_then(|names| names.rsplit_once('{')).filter(|_| !after.starts_with('.'));
        let fields = names.into_iter().flat_map(|(_, names)| names.split(',')).map(str::trim);
        self.aliases.extend(fields.filter(|field| word(field).0 == "env").map(|field| last_word(field).1));
    }
}
