//! `componentize MODULE OUTPUT`: wraps the core module as a component, which must import nothing.

use std::error::Error;
use std::{env, fs};

use wasmparser::{Parser, Payload};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, module, output] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: componentize MODULE OUTPUT".into());
    };
    let module = fs::read(module)?;
    for payload in Parser::new(0).parse_all(&module) {
        if let Payload::ImportSection(imports) = payload? {
            for import in imports.into_imports() {
                let import = import?;
                // The component model itself provides the handles of exported resources.
                if !import.module.starts_with("[export]") {
                    return Err(
                        format!("the component would import {}::{}", import.module, import.name).into()
                    );
                }
            }
        }
    }
    let component = wit_component::ComponentEncoder::default().module(&module)?.validate(true).encode()?;
    Ok(fs::write(output, component)?)
}
