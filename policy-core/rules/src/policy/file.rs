//! Reads one policy file, and gathers every problem in it.

use std::ops::Range;
use std::rc::Rc;

use policy_types::failure::{MAX_PROBLEMS, Problem, Result, refuse};
use policy_types::interface::ErrorCode;
use policy_types::text::{self, Lines};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::section::{ROOT_KEYS, TABLES};
use super::{Callbacks, Isolate, MAX_BYTES, Rule, Section, presets, seal, snippet};

pub(super) const INVALID: ErrorCode = ErrorCode::InvalidPolicy;

#[derive(Debug, Default)]
pub(super) struct File {
    pub rules: Vec<Rule>,
    pub isolate: Isolate,
    /// The name and text of each preset.
    pub presets: Vec<(&'static str, &'static str)>,
    /// Each path under `extends` as written, and its line.
    pub extends: Vec<(String, u32)>,
    pub problems: Vec<Problem>,
}

pub(super) type Value<'a> = Spanned<DeValue<'a>>;

pub(super) struct Reader<'a> {
    pub name: Rc<str>,
    text: &'a str,
    pub lines: Lines,
    pub file: File,
    pub callbacks: Callbacks,
}

/// Fails only when nothing more can be learnt from the file; lesser problems are in the result.
pub(super) fn read(name: &str, content: &[u8], callbacks: Callbacks) -> Result<File> {
    if seal::is_sealed(content) {
        return read_text(name, seal::unseal(name, content)?, MAX_BYTES, callbacks);
    }
    if let Some(rules) = (callbacks.manifest_rules)(name, content) {
        return Ok(File { rules: rules?, ..File::default() });
    }
    read_text(name, content, MAX_BYTES, callbacks)
}

pub(super) fn read_text(name: &str, content: &[u8], most: usize, callbacks: Callbacks) -> Result<File> {
    let text = text::decode(name, content, most, INVALID)?;
    let mut reader = Reader {
        name: name.into(),
        text,
        lines: Lines::new(text.as_bytes()),
        file: File::default(),
        callbacks,
    };
    match DeTable::parse(text) {
        Ok(root) => {
            reader.version(root.get_ref())?;
            reader.root(root.get_ref());
        }
        Err(error) => {
            let problem = Problem::new(format!("not valid TOML: {}", error.message()));
            reader.report(&error.span().unwrap_or_default(), problem);
        }
    }
    reader.file.problems.sort_by_key(|problem| problem.line);
    Ok(reader.file)
}

impl Reader<'_> {
    pub(super) fn report(&mut self, at: &Range<usize>, problem: Problem) {
        if self.file.problems.len() <= MAX_PROBLEMS {
            let problem = problem.at(&self.name, self.lines.number(at.start));
            self.file.problems.push(Problem { span: snippet::span(self.text, at), ..problem });
        }
    }

    fn version(&mut self, root: &DeTable<'_>) -> Result<()> {
        let Some(version) = root.get("version") else {
            let problem = Problem::new("`version` is missing").help("start the file with `version = 1`");
            self.file.problems.push(problem.at(&self.name, 1));
            return Ok(());
        };
        match version.get_ref().as_integer().map(|number| number.as_str()) {
            Some("1") => {}
            Some(_) => {
                let problem = Problem::new("this release reads policies of version 1 only");
                self.report(&version.span(), problem.help("upgrade envsieve, or write `version = 1`"));
                refuse(ErrorCode::UnsupportedVersion, std::mem::take(&mut self.file.problems))?;
            }
            None => self.wrong_type(version, "`version` must be a whole number", "version = 1"),
        }
        Ok(())
    }

    fn root(&mut self, root: &DeTable<'_>) {
        for (key, value) in root {
            match &**key.get_ref() {
                "version" => {}
                list @ ("presets" | "extends") => {
                    for item in self.list(list, value) {
                        self.reference(list, item);
                    }
                }
                "broker" => self.broker_entries(value),
                table if TABLES.contains(&table) => match value.get_ref().as_table() {
                    Some(entries) if table == "model" => self.model_table(entries),
                    Some(entries) => self.table(table, entries),
                    None => {
                        self.wrong_type(value, &format!("`{table}` must be a table"), &format!("[{table}]"))
                    }
                },
                other => self.unknown_key(other, &key.span(), &[&ROOT_KEYS[..], &TABLES].concat()),
            }
        }
    }

    fn reference(&mut self, list: &str, item: &Value<'_>) {
        let Some(([name], _)) = self.entry(item, ["name"], &[]) else { return };
        if list == "extends" {
            return self.file.extends.push((name, self.lines.number(item.span().start)));
        }
        match presets::find(&name) {
            Ok(preset) => self.file.presets.push(preset),
            Err(problem) => self.report(&item.span(), problem),
        }
    }

    fn table(&mut self, table: &str, entries: &DeTable<'_>) {
        let sections = || Section::ALL.into_iter().filter(|section| section.table() == table);
        for (key, value) in entries {
            let name = &**key.get_ref();
            if let Some(section) = sections().find(|section| section.key() == name) {
                for item in self.list(name, value) {
                    self.rule(section, item);
                }
            } else if table != "process" {
                self.unknown_key(name, &key.span(), &sections().map(Section::key).collect::<Vec<_>>());
            } else if name != "isolate" {
                self.unknown_key(name, &key.span(), &["isolate"]);
            } else if let Some(mode) =
                Isolate::ALL.iter().find(|mode| value.get_ref().as_str() == Some(mode.as_str()))
            {
                self.file.isolate = *mode;
            } else {
                self.wrong_type(
                    value,
                    r#"`isolate` must be "auto", "required" or "off""#,
                    r#"isolate = "auto""#,
                );
            }
        }
    }

    fn rule(&mut self, section: Section, item: &Value<'_>) {
        let entry = match section {
            Section::Sidecars => {
                self.entry(item, ["name", "image"], &["routes"]).map(|(fields, why)| (fields.to_vec(), why))
            }
            _ => self.entry(item, ["name"], &[]).map(|(fields, why)| (fields.to_vec(), why)),
        };
        let Some((fields, reason)) = entry else { return };
        if let Some(fault) = fields.iter().find_map(|field| section.fault(field)) {
            return self.report(&item.span(), Problem::new(format!("in `{}`, {fault}", section.key())));
        }
        if matches!(section.table(), "env" | "expect")
            && fields.iter().any(|field| (self.callbacks.is_value)(field.as_bytes()))
        {
            let problem = Problem::new("this entry looks like a secret's value");
            return self
                .report(&item.span(), problem.help("list the variable's name, and rotate the secret"));
        }
        let line = self.lines.number(item.span().start);
        self.file.rules.push(Rule {
            section,
            pattern: fields.join("="),
            file: self.name.clone(),
            line,
            reason,
        });
        if section == Section::Sidecars {
            self.sidecar_routes(&fields.join("="), item);
        }
    }

    /// Each route of a sidecar is one more rule, `NAME=IMAGE=ROUTE`.
    fn sidecar_routes(&mut self, sidecar: &str, item: &Value<'_>) {
        let Some(routes) = item.get_ref().as_table().and_then(|table| table.get("routes")) else { return };
        for route in self.list("routes", routes) {
            let Some(([name], reason)) = self.entry(route, ["name"], &[]) else { continue };
            if let Some(fault) = Section::Routes.fault(&name) {
                self.report(&route.span(), Problem::new(format!("in `routes`, {fault}")));
                continue;
            }
            let (pattern, line) = (format!("{sidecar}={name}"), self.lines.number(route.span().start));
            let file = self.name.clone();
            self.file.rules.push(Rule { section: Section::Sidecars, pattern, file, line, reason });
        }
    }

    pub(super) fn list<'v, 't>(&mut self, key: &str, value: &'v Value<'t>) -> &'v [Value<'t>] {
        value.get_ref().as_array().map(|items| &items[..]).unwrap_or_else(|| {
            self.wrong_type(value, &format!("`{key}` must be a list"), &format!(r#"{key} = ["…"]"#));
            &[]
        })
    }

    /// Reads one entry of a list: a string, or a table with `keys` and an optional `reason`. Returns the
    /// keys' values and the reason. `lists` are further keys to accept, which the caller reads itself.
    pub(super) fn entry<const N: usize>(
        &mut self,
        item: &Value<'_>,
        keys: [&str; N],
        lists: &[&str],
    ) -> Option<([String; N], Option<String>)> {
        if let (Some(text), 1) = (item.get_ref().as_str(), N) {
            return Some((keys.map(|_| text.to_owned()), None));
        }
        let example = format!("{{ {} }}", keys.map(|key| format!(r#"{key} = "…""#)).join(", "));
        let Some(table) = item.get_ref().as_table() else {
            let kind = if N == 1 { "a string or a table" } else { "a table" };
            self.wrong_type(item, &format!("an entry must be {kind}"), &example);
            return None;
        };
        let known = [&keys[..], lists, &["reason"]].concat();
        let before = self.file.problems.len();
        for (key, value) in table {
            if !known.contains(&&**key.get_ref()) {
                self.unknown_key(key.get_ref(), &key.span(), &known);
            } else if !value.get_ref().is_str() && !lists.contains(&&**key.get_ref()) {
                self.wrong_type(value, &format!("`{}` must be a string", key.get_ref()), &example);
            }
        }
        let field = |key: &str| table.get(key).and_then(|value| value.get_ref().as_str()).map(str::to_owned);
        if let Some(missing) = keys.iter().find(|key| field(key).is_none()) {
            if self.file.problems.len() == before {
                self.wrong_type(item, &format!("the entry has no `{missing}`"), &example);
            }
            return None;
        }
        Some((keys.map(|key| field(key).unwrap_or_default()), field("reason")))
    }

    pub(super) fn wrong_type(&mut self, value: &Value<'_>, message: &str, example: &str) {
        self.report(&value.span(), Problem::new(message).help(format!("for example: {example}")));
    }

    pub(super) fn unknown_key(&mut self, key: &str, at: &Range<usize>, known: &[&str]) {
        if self.file.problems.len() > MAX_PROBLEMS {
            return;
        }
        let home = Section::ALL.into_iter().find(|section| section.key() == key).map(Section::table);
        let help = match (
            home.or((key == "isolate").then_some("process")),
            snippet::meant(key, known.iter().copied()),
        ) {
            (Some("broker"), _) => "it belongs under [[broker]]".to_owned(),
            (Some(table), _) => format!("it belongs under [{table}]"),
            _ if ROOT_KEYS.contains(&key) => {
                "it belongs at the top of the file, above every table".to_owned()
            }
            (_, Some(meant)) => format!("did you mean `{meant}`?"),
            _ => format!("the keys here are {}", known.join(", ")),
        };
        let message =
            if snippet::is_showable(key) { format!("unknown key `{key}`") } else { "unknown key".into() };
        self.report(at, Problem::new(message).help(help));
    }
}
