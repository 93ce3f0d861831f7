//! The reports as Python's types, laid out as ruff would.

use crate::NOTICE;
use crate::model::{Declaration, Member, Type};

fn spell(holds: &Type) -> String {
    match holds {
        Type::Bool => "bool".into(),
        Type::Integer(_) => "int".into(),
        Type::String => "str".into(),
        Type::List(item) => format!("list[{}]", spell(item)),
        Type::Option(item) => format!("{} | None", spell(item)),
        Type::Declared(name) => name.camel(),
        Type::Bytes | Type::Tuple(_) | Type::Result(..) => panic!("a report holds no bytes, tuple or result"),
    }
}

fn docstring(indent: &str, lines: &[String]) -> String {
    if lines.is_empty() { String::new() } else { format!("{indent}\"\"\"{}\"\"\"\n", lines.join(" ")) }
}

fn class(record: &Declaration) -> String {
    let mut code = format!("class {}(TypedDict):\n{}", record.name.camel(), docstring("    ", &record.docs));
    if !record.docs.is_empty() {
        code += "\n";
    }
    for (field, holds) in record.fields() {
        code += &format!("    {}: {}\n{}", field.name.snake(), spell(holds), docstring("    ", &field.docs));
    }
    code
}

fn literal(choice: &Declaration) -> String {
    let case = |case: &Member| case.holds.as_ref().map_or(format!("\"{}\"", choice.word(case)), spell);
    let cases: String = choice.members.iter().map(|each| format!("    {},\n", case(each))).collect();
    format!("{} = Literal[\n{cases}]\n{}", choice.name.camel(), docstring("", &choice.docs))
}

pub fn reports(reports: &[&Declaration]) -> String {
    let mut code = format!(
        "\"\"\"The shapes of the reports, which are those of the command line's `--json`.\n\n{NOTICE}\n\"\"\"\n\n\
         from typing import Literal, TypedDict\n"
    );
    let (records, choices): (Vec<&Declaration>, Vec<_>) = reports.iter().partition(|report| report.is_record);
    for choice in choices {
        code += &format!("\n{}", literal(choice));
    }
    for record in records {
        code += &format!("\n\n{}", class(record));
    }
    code
}
