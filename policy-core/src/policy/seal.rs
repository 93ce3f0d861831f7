//! A policy sealed into a copy of the component.
//!
//! The rules are a policy file in a data segment, on memory pages added for it; a second segment
//! says where. The segment is the module's last and ends in its length and a mark, so that a host
//! can read the rules back without running, or even understanding, the code.

use super::Policy;
use crate::failure::{Problem, Result};
use crate::interface::ErrorCode;

/// Where a sealed component finds the address and length of its rules: the far end of its stack.
pub const SEAL_ADDRESS: u32 = 1024;
const MARK: &[u8] = b"\nenvsieve sealed policy 1";
const HEADER: usize = 8;
const PAGE: usize = 1 << 16;
const CORE_MODULE: u8 = 1;
const MEMORY: u8 = 5;
const DATA: u8 = 11;
const DATA_COUNT: u8 = 12;

pub(super) fn is_sealed(content: &[u8]) -> bool {
    content.starts_with(b"\0asm")
}

fn number(bytes: &mut &[u8]) -> Option<usize> {
    leb128::read::unsigned(bytes).ok()?.try_into().ok()
}

fn encoded(number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = leb128::write::unsigned(&mut bytes, number as u64);
    bytes
}

/// The id and body of each section of a module or a component.
fn sections(wasm: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let (mut rest, mut sections) = (wasm.get(HEADER..)?, Vec::new());
    while let Some(&id) = rest.split_off_first() {
        let length = number(&mut rest)?;
        sections.push((id, rest.split_off(..length)?));
    }
    Some(sections)
}

/// `wasm` with each section's body as `edit` gives it.
fn rewrite(wasm: &[u8], mut edit: impl FnMut(u8, &[u8]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let mut result = wasm.get(..HEADER)?.to_vec();
    for (id, body) in sections(wasm)? {
        let body = edit(id, body)?;
        result.extend([vec![id], encoded(body.len()), body].concat());
    }
    Some(result)
}

fn data_of(module: &[u8]) -> Option<&[u8]> {
    sections(module)?.into_iter().find(|(id, _)| *id == DATA).map(|(_, data)| data)
}

fn segment(address: usize, bytes: &[u8]) -> Vec<u8> {
    let mut segment = vec![0, 0x41];
    let _ = leb128::write::signed(&mut segment, address as i64);
    [&segment[..], &[0x0b], &encoded(bytes.len()), bytes].concat()
}

fn seal_module(module: &[u8], rules: &[u8]) -> Option<Vec<u8>> {
    let length = (rules.len() as u32).to_le_bytes();
    let (payload, mut address) = ([rules, &length, MARK].concat(), 0);
    rewrite(module, |id, mut body| {
        Some(match id {
            MEMORY => {
                let pages = number(&mut body.strip_prefix(&[1, 0])?)?;
                address = pages * PAGE;
                [vec![1, 0], encoded(pages + payload.len().div_ceil(PAGE))].concat()
            }
            DATA_COUNT => encoded(number(&mut body)? + 2),
            DATA => {
                let place =
                    segment(SEAL_ADDRESS as usize, &[(address as u32).to_le_bytes(), length].concat());
                [encoded(number(&mut body)? + 2), body.to_vec(), place, segment(address, &payload)].concat()
            }
            _ => body.to_vec(),
        })
    })
}

/// The policy file inside a sealed component.
pub(super) fn unseal<'a>(name: &str, component: &'a [u8]) -> Result<&'a [u8]> {
    let rules = || {
        let mut modules = sections(component)?.into_iter().filter(|(id, _)| *id == CORE_MODULE);
        let (rest, length) =
            modules.find_map(|(_, module)| data_of(module))?.strip_suffix(MARK)?.split_last_chunk()?;
        rest.get(rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?..)
    };
    rules().ok_or_else(|| {
        Problem::new("this Wasm file holds no sealed policy").in_file(name).fail(super::file::INVALID)
    })
}

impl Policy {
    /// A copy of `component` whose `sealed` function returns this policy.
    pub fn seal(&self, component: &[u8]) -> Result<Vec<u8>> {
        let rules = self.resolved();
        crate::failure::limit("the resolved policy", rules.len(), super::file::MAX_BYTES, "bytes")?;
        let sealed = rewrite(component, |id, body| match id {
            CORE_MODULE if data_of(body).is_some() => seal_module(body, rules.as_bytes()),
            _ => Some(body.to_vec()),
        });
        sealed
            .ok_or_else(|| Problem::new("the component is not laid out as expected").fail(ErrorCode::Engine))
    }
}
