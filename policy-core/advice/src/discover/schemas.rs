//! JavaScript schemas whose keys are variables: zod, valibot, Joi, yup, envalid, t3-env and convict.

use memchr::memmem;

use super::clues::FileClues;
use super::language::Language;
use super::syntax::{self, assignment_target, is_upper_snake, last_word, literal, without_wrappers};

/// How the value of a schema's key starts.
const VALIDATORS: [&str; 15] = [
    "z.",
    "v.",
    "Joi.",
    "joi.",
    "yup.",
    "Type.",
    "Env.schema.",
    "envalid.",
    "str(",
    "num(",
    "bool(",
    "port(",
    "url(",
    "host(",
    "email(",
];
/// Text which shows that a file's schemas are for the environment.
const SIGNS: [&str; 8] = [
    "process.env",
    "import.meta.env",
    "Bun.env",
    "Deno.env",
    "createEnv",
    "cleanEnv",
    "Env.create",
    "ConfigModule",
];

/// The limit on open braces. Braces in strings count too, so reaching it means that the scan has lost track.
const DEEPEST: usize = 1000;

/// An object literal that is still open.
struct Object<'a> {
    start: usize,
    keys: Vec<(usize, &'a str)>,
    has_validator: bool,
}

pub(super) fn sweep<'a>(path: &str, text: &'a str, clues: &mut FileClues<'a>) {
    let has = |needle: &str| memmem::find(text.as_bytes(), needle.as_bytes()).is_some();
    let is_convict = has("convict");
    let is_for_env = syntax::module_name(path) == "env" || SIGNS.iter().any(|sign| has(sign));
    let mut open: Vec<Object<'a>> = Vec::new();
    for at in memchr::memchr3_iter(b'{', b'}', b':', text.as_bytes()) {
        let (before, after) = (syntax::before(text, at), syntax::after(text, at));
        if after.starts_with('{') {
            if open.len() == DEEPEST {
                open.clear();
            }
            open.push(Object { start: at, keys: Vec::new(), has_validator: false });
        } else if let Some(value) = after.strip_prefix(':') {
            let (before_key, key) = last_word(before.trim_end_matches(['"', '\'']));
            if is_convict
                && key == "env"
                && let Some((name, _)) = literal(value)
            {
                clues.read(at, Some(name));
            } else if let Some(object) = open.last_mut()
                && is_key(before_key, key)
            {
                object.keys.push((at, key));
                object.has_validator |= is_validator(value);
            }
        } else if let Some(object) = open.pop().filter(|object| object.has_validator) {
            // A schema in a file of its own counts once another file parses the environment with it.
            let name = assignment_target(without_wrappers(syntax::before(text, object.start)));
            let through = name.filter(|name| !is_for_env && !name.to_ascii_lowercase().starts_with("envs"));
            if is_for_env || name.is_some() {
                for (at, key) in object.keys {
                    clues.read_through(at, key, through);
                }
            }
        }
    }
}

/// Whether `key` is an upper-case key of an object, and not a `case X:` or the `? X :` of a conditional.
fn is_key(before: &str, key: &str) -> bool {
    let line = || syntax::last_line(before).trim_end_matches(['"', '\'']).trim();
    is_upper_snake(key)
        && (line().is_empty() || line().ends_with(['{', ',']))
        && !Language::JavaScript.is_comment(before)
}

fn is_validator(value: &str) -> bool {
    let value = value.trim_start();
    // A zod chain may continue on the next line after `z`, or be wrapped in a helper's call.
    let (first, rest) = syntax::word(value);
    (first == "z" && rest.trim_start().starts_with('.'))
        || rest.starts_with("(z.")
        || VALIDATORS.iter().any(|validator| value.starts_with(validator))
}

#[cfg(test)]
mod tests {
    use super::super::names_in;

    #[test]
    fn a_schemas_keys_are_read_and_other_objects_are_not() {
        let code = "const schema = z.object({
              A: z.string().default('x'), // a comment
              B: portSchema,
              // C: z.string(),
            });
            const codes = { NOT_FOUND: make(404) };
            schema.parse(process.env);";
        let envalid = "cleanEnv(process.env, { D: str({ choices: ['a'] }), 'E': num() })";
        assert_eq!(names_in(&[("a.ts", code), ("b.js", envalid)]), "A B D E");
    }

    #[test]
    fn a_schema_in_its_own_file_counts_only_if_the_environment_is_parsed_with_it() {
        let schemas =
            "export const config = z.object({ A: z.string() });\nconst row = z.object({ ID: z.number() });";
        assert_eq!(names_in(&[("schemas.ts", schemas), ("a.ts", "config.safeParse(process.env)")]), "A");
    }
}
