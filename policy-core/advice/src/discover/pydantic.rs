//! pydantic-settings, where each field of a `BaseSettings` class is a variable.

use rustc_hash::FxHashMap;

use super::clues::FileClues;
use super::language::Language;
use super::syntax::{last_word, literal, word};

const ALIAS_OPTIONS: [&str; 3] = ["validation_alias", "alias", "env"];
/// Classes that are indented further are ignored, which bounds the time spent on nested classes.
const DEEPEST_INDENT: usize = 16;

/// The options that turn a field's name into a variable's. A subclass inherits them.
#[derive(Clone, Copy, Default)]
struct Naming<'a> {
    prefix: &'a str,
    is_case_sensitive: bool,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Each line with its offset, counted from `start`.
fn lines(text: &str, mut start: usize) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').map(move |line| {
        start += line.len();
        (start - line.len(), line)
    })
}

/// The line at `start`, with all that is indented under it or closes its brackets.
fn block(text: &str, start: usize) -> &str {
    let depth = indent(&text[start..]);
    let is_inside = |line: &str| {
        let code = line.trim_start();
        code.is_empty() || indent(line) > depth || code.starts_with(['#', ')', ']', '}'])
    };
    let end = lines(&text[start..], start).skip(1).find(|(_, line)| !is_inside(line));
    &text[start..end.map_or(text.len(), |(at, _)| at)]
}

/// What follows `name=` or `"name":` in `text`.
fn option<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.match_indices(name).find_map(|(at, _)| {
        let value = text[at + name.len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix(['=', ':'])?;
        last_word(&text[..at]).1.is_empty().then(|| value.trim_start())
    })
}

pub(super) fn sweep<'a>(text: &'a str, clues: &mut FileClues<'a>) {
    let mut settings = FxHashMap::from_iter([("BaseSettings", Naming::default())]);
    for (start, line) in lines(text, 0).filter(|(_, line)| indent(line) <= DEEPEST_INDENT) {
        let Some((name, rest)) = line.trim_start().strip_prefix("class ").map(word) else { continue };
        let class = block(text, start);
        let Some((bases, _)) = class.split_once(':').filter(|_| rest.starts_with('(')) else { continue };
        let mut bases = bases.split(['(', ',', ')']).skip(1).map(|base| last_word(base.trim()).1);
        let (mut naming, through) = match bases.clone().find_map(|base| settings.get(base)) {
            Some(inherited) => (*inherited, None),
            // The base may be a settings class of another file.
            None => match bases.find(|base| base.ends_with("Settings") || base.ends_with("Config")) {
                Some(base) => (Naming::default(), Some(base)),
                None => continue,
            },
        };
        if let Some(prefix) = option(class, "env_prefix") {
            naming.prefix = literal(prefix).map_or("", |(prefix, _)| prefix);
        }
        if let Some(value) = option(class, "case_sensitive") {
            naming.is_case_sensitive = value.starts_with("True");
        }
        if through.is_none() {
            settings.insert(name, naming);
            clues.offers.insert(name.to_owned());
            if option(class, "env_nested_delimiter").is_some() {
                clues.read(start, None);
            }
        }
        for (at, field) in fields(text, start, class) {
            for variable in variables(field, block(text, at), naming) {
                clues.read_through(at, variable, through);
            }
        }
    }
}

/// Each `name: type` of the class at `start`, without those of its methods and docstrings.
fn fields<'a>(text: &'a str, start: usize, class: &'a str) -> Vec<(usize, &'a str)> {
    let class_depth = indent(&text[start..]);
    let (mut found, mut depth, mut is_in_docstring) = (Vec::new(), None, false);
    for (at, line) in lines(class, start).skip(1) {
        let was_in_docstring = is_in_docstring;
        is_in_docstring ^= line.matches("\"\"\"").count() % 2 == 1;
        if was_in_docstring || line.trim().is_empty() || Language::Python.is_comment(line.trim_end()) {
            continue;
        }
        if indent(line) <= class_depth || indent(line) != *depth.get_or_insert(indent(line)) {
            continue;
        }
        let (name, rest) = word(line.trim_start());
        let is_setting = !name.is_empty() && !name.starts_with('_') && name != "model_config";
        if is_setting && rest.starts_with(':') && !rest.contains("ClassVar") {
            found.push((at, name));
        }
    }
    found
}

/// A field's aliases, or else its own name after the prefix.
fn variables(field: &str, statement: &str, naming: Naming<'_>) -> Vec<String> {
    let arguments = statement.split_once("Field(").map(|(_, arguments)| arguments);
    let alias = arguments.and_then(|arguments| ALIAS_OPTIONS.iter().find_map(|name| option(arguments, name)));
    let mut names: Vec<String> = match alias.map(|alias| (alias, alias.strip_prefix("AliasChoices("))) {
        Some((_, Some(choices))) => {
            let choices = choices.split_once(')').map_or(choices, |(choices, _)| choices);
            choices.split(',').filter_map(literal).map(|(name, _)| name.to_owned()).collect()
        }
        Some((alias, None)) => literal(alias).map(|(name, _)| name.to_owned()).into_iter().collect(),
        None => vec![format!("{}{field}", naming.prefix)],
    };
    if !naming.is_case_sensitive {
        names.iter_mut().for_each(|name| name.make_ascii_uppercase());
    }
    names
}

#[cfg(test)]
mod tests {
    use super::super::names_in;

    #[test]
    fn fields_are_read_under_their_prefix_or_alias() {
        let code = r#"
class Base(BaseSettings):
    """Settings.

    Note: this line is no field.
    """
    model_config = SettingsConfigDict(env_prefix="app_")
    port: int = 80
    _cache: dict = {}
    url: str = Field(
        validation_alias=AliasChoices("DATABASE_URL", "db"),
    )

    def check(self):
        local: int = 1

class Worker(Base):
    queue: str

class Row(BaseModel):
    id: int
"#;
        assert_eq!(names_in(&[("a.py", code)]), "APP_PORT APP_QUEUE DATABASE_URL DB");
    }

    #[test]
    fn a_base_may_stand_in_another_file() {
        let files = [
            ("a.py", "class CommonSettings(pydantic_settings.BaseSettings):\n    pass"),
            ("b.py", "class Own(CommonSettings):\n    a: int\nclass Other(AppConfig):\n    b: int"),
        ];
        assert_eq!(names_in(&files), "A");
    }
}
