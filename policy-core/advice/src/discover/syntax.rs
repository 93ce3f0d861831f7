//! Small pieces of syntax that the languages share.

pub(super) use policy_syntax::shell::split_name as word;

/// How many bytes of context are read on each side of a position. This keeps the time linear on minified
/// code.
const NEAR: usize = 2000;

pub(super) fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// What comes before the identifier that `text` ends with, and that identifier.
pub(crate) fn last_word(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(is_word).len())
}

/// The last line of `text`.
pub(super) fn last_line(text: &str) -> &str {
    text.rsplit_once('\n').map_or(text, |(_, line)| line)
}

/// The text shortly before `at`.
pub(super) fn before(text: &str, at: usize) -> &str {
    &text[text.ceil_char_boundary(at.saturating_sub(NEAR))..at]
}

/// The text from `at` to shortly after it.
pub(super) fn after(text: &str, at: usize) -> &str {
    &text[at..text.floor_char_boundary(at + NEAR)]
}

/// The string literal that `text` starts with, if it could be a name, and the rest.
pub(super) fn literal(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start().trim_start_matches(['b', 'r']);
    let quote = text.chars().next().filter(|c| "\"'`".contains(*c))?;
    let inner = text.strip_prefix(quote)?;
    let (name, rest) = inner.split_at(inner.find(|c| !is_word(c) && !"-.()".contains(c))?);
    Some((name, rest.strip_prefix(quote)?)).filter(|_| !name.is_empty())
}

/// Whether `name` is spelt as variables are by custom, like `DATABASE_URL`.
pub(super) fn is_upper_snake(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| is_word(c) && !c.is_ascii_lowercase())
}

/// The `NAME` of a text that ends in `NAME =`, or in `NAME: Type =`.
pub(super) fn assignment_target(text: &str) -> Option<&str> {
    let left = last_line(text.trim_end().strip_suffix('=')?.trim_end());
    let untyped = match left.rsplit_once(':') {
        Some((name, kind)) if !kind.contains(['=', ';', '(', ')', '{', '}']) => name,
        _ => left,
    };
    Some(last_word(untyped).1).filter(|name| !name.is_empty())
}

/// `text` without the calls, braces and spreads that it ends in, such as `z.object({ ...`.
pub(super) fn without_wrappers(mut text: &str) -> &str {
    loop {
        text = text.trim_end();
        if let Some(callee) = text.strip_suffix('(') {
            text = callee.trim_end_matches(|c| is_word(c) || c == '.');
        } else if let Some(rest) = ["...", "**", "{"].iter().find_map(|opener| text.strip_suffix(opener)) {
            text = rest;
        } else {
            return text;
        }
    }
}

/// A path's last part, up to its first dot: `env` for `src/env.server.ts`. An `index` file takes the name of
/// its folder.
pub(super) fn module_name(path: &str) -> &str {
    let mut stems = path.rsplit(['/', '\\']).map(|part| part.split_once('.').map_or(part, |(stem, _)| stem));
    stems.find(|stem| *stem != "index").unwrap_or(path)
}
