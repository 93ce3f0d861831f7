//! Direct reads of the environment in JavaScript, Python, Rust and Go, found around each mention of it.

use std::cell::OnceCell;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clues::FileClues;
use super::language::Language;
use super::syntax::{self, is_word, last_word, literal, word};
use super::{pydantic, schemas};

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
        Language::Python => {
            &[("environ", Map), ("environb", Map), ("getenv", Call), ("getenvb", Call), ("envvar", Label)]
        }
        Language::Rust => &[
            ("env::var", Call),
            ("var_os", Call),
            ("env!", Call),
            ("option_env!", Call),
            ("env::vars", All),
            ("vars_os", All),
            ("env = \"", Label),
        ],
        Language::Go => &[
            ("Getenv", Call),
            ("LookupEnv", Call),
            ("os.Environ", All),
            ("os.ExpandEnv", All),
            ("env:\"", Label),
            ("envconfig:\"", Label),
        ],
        Language::Shell | Language::Dockerfile => &[],
    }
}

/// One place in the text, and what stands shortly before and after it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub at: usize,
    pub before: &'a str,
    pub after: &'a str,
}

/// What an index or a call's first argument is.
#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    /// A literal, or a constant that holds one.
    Name(&'a str),
    Identifier(&'a str),
    Other,
}

/// One file while it is being read.
pub(super) struct Sweep<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub language: Language,
    /// Constants that hold a name, as in `KEY = "X"`. `None` for one that is assigned twice, or an
    /// expression.
    constants: OnceCell<FxHashMap<&'a str, Option<&'a str>>>,
    /// Other names that this file gives the environment.
    pub aliases: FxHashSet<&'a str>,
    /// Each look-up by an identifier, which may be the parameter of an accessor.
    pub look_ups: Vec<(usize, &'a str)>,
    pub clues: FileClues<'a>,
}

pub(super) fn sweep<'a>(path: &'a str, text: &'a str, language: Language) -> FileClues<'a> {
    let mut sweep = Sweep {
        path,
        text,
        language,
        constants: OnceCell::new(),
        aliases: FxHashSet::default(),
        look_ups: Vec::new(),
        clues: FileClues::default(),
    };
    for &(needle, mention) in mentions(language) {
        for site in sites(text, language, needle) {
            sweep.mention(mention, site);
        }
    }
    let imports = sweep.imports();
    sweep.follow_aliases(&imports);
    sweep.follow_accessors(&imports);
    match language {
        Language::JavaScript => schemas::sweep(path, text, &mut sweep.clues),
        Language::Python => pydantic::sweep(text, &mut sweep.clues),
        _ => {}
    }
    sweep.clues
}

/// Each place where `needle` stands outside a comment line, as a word or after a `_`, which covers a
/// bundler's `node_process.env` and a copy such as `self._environ`.
pub(super) fn sites<'a>(
    text: &'a str,
    language: Language,
    needle: &'a str,
) -> impl Iterator<Item = Site<'a>> {
    memmem::find_iter(text.as_bytes(), needle).filter_map(move |at| {
        let (before, after) = (syntax::before(text, at), syntax::after(text, at + needle.len()));
        let is_in_a_word = before.ends_with(char::is_alphanumeric)
            || (needle.ends_with(is_word) && after.starts_with(is_word));
        (!is_in_a_word && !language.is_comment(before)).then_some(Site { at, before, after })
    })
}

fn is_assigned(after: &str) -> bool {
    after.trim_start_matches(' ').strip_prefix('=').is_some_and(|rest| !rest.starts_with(['=', '>']))
}

impl<'a> Sweep<'a> {
    fn mention(&mut self, mention: Mention, site: Site<'a>) {
        match mention {
            Mention::Map => {
                let (site, owner) = site.without_owner();
                if self.language == Language::Python && !self.is_os_environ(owner, site.after) {
                    return;
                }
                self.note_alias(site);
                for argument in self.used_as_map(site) {
                    self.look_up(site.at, argument);
                }
            }
            Mention::Call => {
                if let Some(arguments) = site.after.trim_start().strip_prefix('(') {
                    self.look_up(site.at, self.argument(arguments).0);
                }
            }
            Mention::All => self.clues.read(site.at, None),
            Mention::Label => {
                let assigned = site.after.trim_start().strip_prefix('=').and_then(literal);
                let (name, _) = assigned.unwrap_or_else(|| word(site.after));
                if !name.is_empty() && !name.contains(char::is_lowercase) {
                    self.clues.read(site.at, Some(name));
                }
            }
        }
    }

    fn look_up(&mut self, at: usize, argument: Argument<'a>) {
        match argument {
            Argument::Name(name) => return self.clues.read(at, Some(name)),
            Argument::Identifier(identifier) => self.look_ups.push((at, identifier)),
            Argument::Other => {}
        }
        self.clues.read(at, None);
    }

    /// Whether a Python `environ` is the environment. Any `environ[…]` or `environ.…` counts, but a bare
    /// `environ` counts only if it comes from `os`.
    fn is_os_environ(&self, owner: Option<&str>, after: &str) -> bool {
        let imports_it = |line: &str| line.starts_with("from os import") && line.contains("environ");
        after.starts_with(['[', '.'])
            || match owner {
                Some(module) => module.ends_with("os"),
                None => syntax::after(self.text, 0).lines().any(imports_it),
            }
    }

    /// The argument or index that `text` starts with, and the rest.
    pub(super) fn argument(&self, text: &'a str) -> (Argument<'a>, &'a str) {
        let (argument, rest) = match (literal(text), word(text.trim_start())) {
            (Some((name, rest)), _) => (Argument::Name(name), rest),
            (None, ("", rest)) => (Argument::Other, rest),
            (None, (identifier, rest)) => {
                (self.constant(identifier).map_or(Argument::Identifier(identifier), Argument::Name), rest)
            }
        };
        let rest = rest.trim_start();
        let is_whole = rest.starts_with([',', ')', ']']) || rest.starts_with("as ");
        (if is_whole { argument } else { Argument::Other }, rest)
    }

    fn constant(&self, identifier: &str) -> Option<&'a str> {
        // A lower-case variable may be given other values that this does not see.
        if !identifier.contains(char::is_uppercase) {
            return None;
        }
        *self.constants.get_or_init(|| constants(self.text)).get(identifier)?
    }

    /// What is looked up in the map at `site`. A write looks nothing up.
    pub(super) fn used_as_map(&self, site: Site<'a>) -> Vec<Argument<'a>> {
        let access = site.after.trim_start().trim_start_matches(['?', '!']);
        let (member, rest) =
            access.strip_prefix('.').map_or(("", access), |member| word(member.trim_start()));
        let is_write = |rest: &str| is_assigned(rest) || matches!(last_word(site.before).1, "delete" | "del");
        match (member, rest.strip_prefix('('), rest.strip_prefix('[')) {
            ("get" | "has" | "pop" | "setdefault" | "hasOwnProperty", Some(arguments), _) => {
                vec![self.argument(arguments).0]
            }
            ("update" | "set" | "delete" | "clear", Some(_), _) => Vec::new(),
            ("", _, Some(index)) => match self.argument(index) {
                (_, rest) if is_write(rest.trim_start_matches(']')) => Vec::new(),
                (argument, _) => vec![argument],
            },
            ("", ..) => self.used_whole(site.before),
            (_, None, _) if is_write(rest) => Vec::new(),
            (_, None, _) if self.language == Language::JavaScript => vec![Argument::Name(member)],
            _ => vec![Argument::Other],
        }
    }

    /// The names read when the map is not indexed: it is tested with `in`, destructured, or passed on.
    fn used_whole(&self, before: &'a str) -> Vec<Argument<'a>> {
        let named = |name: &'a str| if name.is_empty() { Argument::Other } else { Argument::Name(name) };
        if let Some(tested) = before.strip_suffix("in").filter(|rest| rest.ends_with([' ', '"', '\''])) {
            let tested = tested.trim_end().trim_end_matches(" not");
            return vec![match tested.strip_suffix(['"', '\'']) {
                Some(inner) => named(last_word(inner).1),
                None => self.constant(last_word(tested).1).map_or(Argument::Other, Argument::Name),
            }];
        }
        let pattern = before.strip_suffix('=').and_then(|target| target.trim_end().strip_suffix('}'));
        let Some((_, fields)) = pattern.and_then(|pattern| pattern.rsplit_once('{')) else {
            return vec![Argument::Other];
        };
        let fields = fields.split(',').map(str::trim).filter(|field| !field.is_empty());
        fields.map(|field| named(literal(field).unwrap_or_else(|| word(field)).0)).collect()
    }
}

impl<'a> Site<'a> {
    /// Strips a trailing `owner.`, such as `os.`, from `before`. Returns the new site and the owner.
    pub(super) fn without_owner(self) -> (Self, Option<&'a str>) {
        match self.before.strip_suffix('.').filter(|rest| !rest.ends_with("..")).map(last_word) {
            Some((before, owner)) => (Self { before: before.trim_end(), ..self }, Some(owner)),
            None => (Self { before: self.before.trim_end(), ..self }, None),
        }
    }
}

fn constants(text: &str) -> FxHashMap<&str, Option<&str>> {
    let mut all = FxHashMap::default();
    for at in memchr::memchr_iter(b'=', text.as_bytes()) {
        let Some((name, rest)) = literal(syntax::after(text, at + 1)) else { continue };
        let target = syntax::before(text, at).trim_end().trim_end_matches("&str").trim_end_matches("str");
        let is_whole = !rest.trim_start_matches(' ').starts_with(['+', '.', '%']);
        all.entry(last_word(target.trim_end_matches([':', ' '])).1)
            .and_modify(|known| *known = None)
            .or_insert(is_whole.then_some(name));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::super::names_in;

    #[test]
    fn a_write_or_a_comment_is_no_read() {
        let code = "process.env.A = process.env.B; delete process.env['C'];\n// process.env.D";
        assert_eq!(names_in(&[("a.js", code)]), "B");
    }

    #[test]
    fn a_constant_counts_unless_it_has_two_values() {
        let code = "ONE = 'A'\nTWO = 'B'\nTWO = 'C'\nos.getenv(ONE), os.environ[TWO]";
        assert_eq!(names_in(&[("a.py", code)]), "A");
    }
}
