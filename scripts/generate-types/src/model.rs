//! The part of WIT that the interface uses, in a form that is simple to print.

use std::collections::BTreeSet;
use std::error::Error;

use heck::{ToLowerCamelCase, ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Docs, Resolve, TypeDefKind};

/// The interface that lists what the SDKs hand to their callers.
pub const REPORTS: &str = "reports";

/// A record, an enum or a variant.
pub struct Declaration {
    pub interface: String,
    pub name: Name,
    pub docs: Vec<String>,
    pub is_record: bool,
    /// The fields, or the cases.
    pub members: Vec<Member>,
    /// Whether a report can hold it.
    pub is_report: bool,
}

pub struct Member {
    pub name: Name,
    pub docs: Vec<String>,
    /// Absent for a case without a payload.
    pub holds: Option<Type>,
}

/// As WIT spells it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(pub String);

pub enum Type {
    Bool,
    /// With its name in Rust.
    Integer(&'static str),
    String,
    Bytes,
    List(Box<Type>),
    Option(Box<Type>),
    Tuple(Vec<Type>),
    Result(Box<Type>, Box<Type>),
    Declared(Name),
}

impl Name {
    pub fn camel(&self) -> String {
        self.0.to_upper_camel_case()
    }

    pub fn snake(&self) -> String {
        self.0.to_snake_case()
    }
}

impl Declaration {
    pub fn is_enum(&self) -> bool {
        self.members.iter().all(|member| member.holds.is_none())
    }

    /// A case as reports spell it. Existing audit consumers read an alert's type with `_` for `-`,
    /// and a pod's fields are spelt as Kubernetes does.
    pub fn word(&self, case: &Member) -> String {
        match self.name.0.as_str() {
            "alert-type" => case.name.snake(),
            "pod-field" => case.name.0.to_lower_camel_case(),
            _ => case.name.0.clone(),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&Member, &Type)> {
        self.members.iter().filter_map(|member| Some((member, member.holds.as_ref()?)))
    }
}

impl Type {
    /// This type, and all that stand inside it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = match self {
            Self::List(item) | Self::Option(item) => item.parts(),
            Self::Tuple(items) => items.iter().flat_map(Self::parts).collect(),
            Self::Result(ok, error) => [ok.parts(), error.parts()].concat(),
            _ => Vec::new(),
        };
        [vec![self], inner].concat()
    }
}

/// Every declaration, each after those that it uses.
pub fn read(folder: &str) -> Result<Vec<Declaration>, Box<dyn Error>> {
    let mut resolve = Resolve::new();
    resolve.push_dir(folder)?;
    let (mut all, mut reports) = (Vec::<Declaration>::new(), BTreeSet::new());
    for (_, interface) in &resolve.interfaces {
        let interface_name = interface.name.clone().ok_or("an interface has no name")?;
        for (name, &id) in &interface.types {
            let name = Name(name.clone());
            if interface_name == REPORTS {
                reports.insert(name.clone());
            }
            let definition = &resolve.types[id];
            let Some(members) = members(&resolve, &definition.kind) else { continue };
            if all.iter().any(|earlier| earlier.name == name) {
                return Err(format!("two types are called {}", name.0).into());
            }
            all.push(Declaration {
                interface: interface_name.clone(),
                name,
                docs: lines(&definition.docs),
                is_record: matches!(definition.kind, TypeDefKind::Record(_)),
                members,
                is_report: false,
            });
        }
    }
    for declaration in all.iter_mut().rev() {
        declaration.is_report = reports.contains(&declaration.name);
        for part in declaration.fields().flat_map(|(_, holds)| holds.parts()) {
            if let (Type::Declared(name), true) = (part, declaration.is_report) {
                reports.insert(name.clone());
            }
        }
    }
    Ok(all)
}

/// `None` for a resource, and for a name that `use` brought in.
fn members(resolve: &Resolve, kind: &TypeDefKind) -> Option<Vec<Member>> {
    let member = |name: &str, docs: &Docs, holds: Option<wit_parser::Type>| Member {
        name: Name(name.to_owned()),
        docs: lines(docs),
        holds: holds.map(|holds| convert(resolve, holds)),
    };
    Some(match kind {
        TypeDefKind::Record(record) => {
            record.fields.iter().map(|field| member(&field.name, &field.docs, Some(field.ty))).collect()
        }
        TypeDefKind::Enum(choice) => {
            choice.cases.iter().map(|case| member(&case.name, &case.docs, None)).collect()
        }
        TypeDefKind::Variant(choice) => {
            choice.cases.iter().map(|case| member(&case.name, &case.docs, case.ty)).collect()
        }
        _ => return None,
    })
}

fn lines(docs: &Docs) -> Vec<String> {
    docs.contents.iter().flat_map(|text| text.lines()).map(|line| line.trim().to_owned()).collect()
}

fn convert(resolve: &Resolve, wit_type: wit_parser::Type) -> Type {
    use wit_parser::Type as Wit;

    let definition = match wit_type {
        Wit::Bool => return Type::Bool,
        Wit::U8 => return Type::Integer("u8"),
        Wit::U16 => return Type::Integer("u16"),
        Wit::U32 => return Type::Integer("u32"),
        Wit::U64 => return Type::Integer("u64"),
        Wit::S64 => return Type::Integer("i64"),
        Wit::String => return Type::String,
        Wit::Id(id) => &resolve.types[id],
        other => panic!("{other:?} is not supported"),
    };
    let boxed = |inner| Box::new(convert(resolve, inner));
    match (&definition.name, &definition.kind) {
        (Some(name), _) => Type::Declared(Name(name.clone())),
        (_, TypeDefKind::List(Wit::U8)) => Type::Bytes,
        (_, TypeDefKind::List(item)) => Type::List(boxed(*item)),
        (_, TypeDefKind::Option(item)) => Type::Option(boxed(*item)),
        (_, TypeDefKind::Tuple(tuple)) => {
            Type::Tuple(tuple.types.iter().map(|item| convert(resolve, *item)).collect())
        }
        (_, TypeDefKind::Result(wit_parser::Result_ { ok: Some(ok), err: Some(error) })) => {
            Type::Result(boxed(*ok), boxed(*error))
        }
        (_, other) => panic!("{other:?} is not supported"),
    }
}
