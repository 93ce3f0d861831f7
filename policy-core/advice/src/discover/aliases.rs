//! Finds reads through an alias of the environment, defined in this file or imported from another.

use rustc_hash::FxHashMap;

use super::clues::default_export;
use super::code::{Argument, Site, Sweep, sites};
use super::language::Language;
use super::syntax::{self, assignment_target, is_upper_snake, is_word, last_word, without_wrappers, word};

/// Modules whose `env` is the environment.
const ENV_MODULES: [&str; 5] =
    ["process", "node:process", "std-env", "$env/dynamic/private", "$env/dynamic/public"];
/// Modules that export each variable under its own name.
const VARIABLE_MODULES: [&str; 4] =
    ["$env/static/private", "$env/static/public", "astro:env/server", "astro:env/client"];
const MOST_ALIASES: usize = 64;

/// For each imported identifier, the name under which the file that defines it would offer it.
pub(super) type Imports<'a> = FxHashMap<&'a str, String>;

/// Each `a`, `a as b` or `a: b` of an import list, as its exported name and its local name.
fn bindings(list: &str) -> impl Iterator<Item = (&str, &str)> {
    let items = list.split(',').map(|item| item.trim().trim_start_matches("type "));
    items.map(|item| (word(item).0, last_word(item).1)).filter(|(own, _)| !own.is_empty())
}

impl<'a> Sweep<'a> {
    /// Notes the name that the environment is given at `site`, perhaps copied or wrapped.
    pub(super) fn note_alias(&mut self, site: Site<'a>) {
        let is_looked_into = site.after.trim_start_matches(['?', '!']).starts_with(['.', '[']);
        if is_looked_into && !site.after.starts_with(".copy()") {
            return;
        }
        // In `schema.parse(process.env)`, the schema's keys are read.
        if let Some((schema, "parse" | "safeParse" | "validate" | "validateSync")) =
            site.before.strip_suffix('(').map(last_word)
        {
            self.clues.offers.insert(last_word(schema.trim_end_matches('.')).1.to_owned());
        }
        let statement = without_wrappers(site.before);
        match assignment_target(statement) {
            Some("exports") => self.offer_as_default(),
            Some(alias) => self.add_alias(alias),
            None if statement.ends_with("export default") => self.offer_as_default(),
            None => {}
        }
    }

    fn offer_as_default(&mut self) {
        self.clues.offers.insert(default_export(self.path));
    }

    /// Ignores names of one or two characters, which minified code reuses for many other things.
    fn add_alias(&mut self, alias: &'a str) {
        if alias.len() > 2 && self.aliases.len() < MOST_ALIASES {
            self.aliases.insert(alias);
        }
    }

    /// Offers the function or object `name` to other files.
    pub(super) fn offer(&mut self, name: &str) {
        self.clues.offers.insert(name.to_owned());
        let is_default = ["export default ", "export default function ", "module.exports = "]
            .iter()
            .any(|export| self.text.contains(&format!("{export}{name}")));
        if is_default {
            self.offer_as_default();
        }
    }

    pub(super) fn imports(&mut self) -> Imports<'a> {
        let mut imports = Imports::default();
        match self.language {
            Language::JavaScript => {
                for keyword in ["from", "require("] {
                    for site in sites(self.text, self.language, keyword) {
                        self.javascript_import(site, &mut imports);
                    }
                }
                for site in sites(self.text, self.language, "process") {
                    if site.before.trim_end().ends_with('=') && !site.after.starts_with(['.', '?', '[']) {
                        self.bind(site, "process", &mut imports);
                    }
                }
            }
            Language::Python => {
                for site in sites(self.text, self.language, "import ") {
                    let (list, _) = match site.after.strip_prefix('(') {
                        Some(list) => list.split_once(')'),
                        None => site.after.split_once('\n'),
                    }
                    .unwrap_or((site.after, ""));
                    imports.extend(bindings(list).map(|(own, local)| (local, own.to_owned())));
                }
            }
            _ => {}
        }
        imports
    }

    fn javascript_import(&mut self, site: Site<'a>, imports: &mut Imports<'a>) {
        let quoted = site.after.trim_start().strip_prefix(['"', '\'']);
        if let Some((module, _)) = quoted.and_then(|rest| rest.split_once(['"', '\''])) {
            self.bind(site, module, imports);
        }
    }

    /// Records the `name` or `{ a, b }` before `site` as imported from `module`.
    fn bind(&mut self, site: Site<'a>, module: &str, imports: &mut Imports<'a>) {
        let target = site.before.trim_end().trim_end_matches('=').trim_end();
        let (default, list) = match target.strip_suffix('}').and_then(|rest| rest.rsplit_once('{')) {
            Some((before, list)) => (before.trim_end().strip_suffix(','), list),
            None => (Some(target), ""),
        };
        if let Some((_, local)) = default.map(last_word) {
            imports.insert(local, default_export(module));
        }
        for (own, local) in bindings(list) {
            if own == "env" && ENV_MODULES.contains(&module) {
                self.add_alias(local);
            } else if VARIABLE_MODULES.contains(&module) && is_upper_snake(own) {
                self.clues.read(site.at, Some(own));
            } else {
                imports.insert(local, own.to_owned());
            }
        }
    }

    /// Finds reads through aliases and imports. An alias may have other uses in the file, so only keys that
    /// are spelt like environment variables count.
    pub(super) fn follow_aliases(&mut self, imports: &Imports<'a>) {
        for alias in self.aliases.clone() {
            self.offer(alias);
            for site in sites(self.text, self.language, alias) {
                for argument in self.used_as_map(site.without_owner().0) {
                    match argument {
                        Argument::Name(name) if name.contains('_') || !name.contains(char::is_lowercase) => {
                            self.clues.read(site.at, Some(name));
                        }
                        Argument::Identifier(identifier) => self.look_ups.push((site.at, identifier)),
                        _ => {}
                    }
                }
            }
        }
        if !imports.is_empty() {
            self.follow_imports(imports);
        }
    }

    fn follow_imports(&mut self, imports: &Imports<'a>) {
        let text = self.text;
        let mut at = 0;
        for identifier in text.split(|c| !is_word(c)) {
            if identifier.len() > 2
                && let Some(offer) = imports.get(identifier)
            {
                let (before, after) = (syntax::before(text, at), syntax::after(text, at + identifier.len()));
                for argument in self.used_as_map(Site { at, before: before.trim_end(), after }) {
                    if let Argument::Name(name) = argument
                        && is_upper_snake(name)
                        && !self.language.is_comment(before)
                    {
                        self.clues.read_through(at, name, Some(offer));
                    }
                }
            }
            at = text.ceil_char_boundary(at + identifier.len() + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::names_in;

    #[test]
    fn an_alias_is_followed_into_the_files_that_import_it() {
        let files = [
            ("utils/environment.ts", "export default withFileSecrets(process.env);"),
            ("settings.ts", "export const settings: Settings = {\n  ...process.env };"),
            ("a.ts", "import vars from './utils/environment.js';\nconst { B } = vars; use('é', vars.A);"),
            ("b.ts", "import { settings as own, Colour } from './settings';\nuse(own['C'], Colour.RED);"),
            ("c.ts", "const settings = load(); use(settings.NOT_IMPORTED);"),
        ];
        assert_eq!(names_in(&files), "A B C");
    }

    #[test]
    fn a_copy_in_python_is_followed_too() {
        let files = [("conf.py", "ENV = os.environ.copy()"), ("a.py", "from conf import ENV\nENV.get('A')")];
        assert_eq!(names_in(&files), "A");
    }

    #[test]
    fn some_modules_are_known_to_hold_the_environment() {
        let code =
            "import { env } from 'node:process';\nimport { B } from '$env/static/private';\nuse(env.A);";
        assert_eq!(names_in(&[("a.ts", code), ("b.js", "const { env: own } = process; own.C")]), "A B C");
    }
}
