//! The reports as TypeScript's types.

use crate::NOTICE;
use crate::model::{Declaration, Member, Type};

fn spell(holds: &Type) -> String {
    match holds {
        Type::Bool => "boolean".into(),
        Type::Integer(_) => "number".into(),
        Type::String => "string".into(),
        Type::List(item) => format!("{}[]", spell(item)),
        Type::Option(item) => format!("{} | null", spell(item)),
        Type::Declared(name) => name.camel(),
        Type::Bytes | Type::Tuple(_) | Type::Result(..) => panic!("a report holds no bytes, tuple or result"),
    }
}

fn docs(indent: &str, lines: &[String]) -> String {
    if lines.is_empty() { String::new() } else { format!("{indent}/** {} */\n", lines.join(" ")) }
}

pub fn reports(reports: &[&Declaration]) -> String {
    let mut code = format!(
        "// The shapes of the reports, which are those of the command line's `--json`.\n// {NOTICE}\n"
    );
    for report in reports {
        let name = report.name.camel();
        code += &format!("\n{}", docs("", &report.docs));
        if report.is_record {
            code += &format!("export interface {name} {{\n");
            for (field, holds) in report.fields() {
                code += &format!("{}  {}: {};\n", docs("  ", &field.docs), field.name.snake(), spell(holds));
            }
            code += "}\n";
        } else {
            let case =
                |case: &Member| case.holds.as_ref().map_or(format!("\"{}\"", report.word(case)), spell);
            let cases: String = report.members.iter().map(|each| format!("\n  | {}", case(each))).collect();
            code += &format!("export type {name} ={cases};\n");
        }
    }
    code
}
