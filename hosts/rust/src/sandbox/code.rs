//! The component's machine code, which is part of this binary.

use std::sync::OnceLock;

use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use super::wit::EmbeddingPre;
use super::{Limits, config};
use crate::{Error, ErrorCode, Result};

macro_rules! compiled {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/envsieve.cwasm"))
    };
}

pub(super) fn prepared() -> Result<&'static EmbeddingPre<Limits>> {
    static PREPARED: OnceLock<Result<EmbeddingPre<Limits>, String>> = OnceLock::new();
    let prepare = || {
        let component = load()?;
        // The linker is empty: a component that gained an import would not start.
        EmbeddingPre::new(Linker::new(component.engine()).instantiate_pre(&component)?)
    };
    let prepared = PREPARED.get_or_init(|| prepare().map_err(|error| format!("{error:#}")));
    prepared
        .as_ref()
        .map_err(|why| Error::new(ErrorCode::Engine, format!("the policy engine cannot start: {why}")))
}

/// Runs the code where the loader mapped it, so that start-up touches only the pages that it needs.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn load() -> wasmtime::Result<Component> {
    #[repr(C, align(4096))]
    struct Pages([u8; compiled!().len()]);

    #[unsafe(link_section = ".text.envsieve_component")]
    static CODE: Pages = Pages(*compiled!());

    struct AlreadyExecutable;

    impl wasmtime::CustomCodeMemory for AlreadyExecutable {
        fn required_alignment(&self) -> usize {
            1
        }

        fn publish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
            Ok(())
        }

        fn unpublish_executable(&self, _: *const u8, _: usize) -> wasmtime::Result<()> {
            Ok(())
        }
    }

    let mut config = config::shared(false);
    config.with_custom_code_memory(Some(std::sync::Arc::new(AlreadyExecutable)));
    // SAFETY: the build script compiled these bytes with this Wasmtime, and they never change.
    unsafe { Component::deserialize_raw(&Engine::new(&config)?, CODE.0.as_slice().into()) }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn load() -> wasmtime::Result<Component> {
    // SAFETY: the build script compiled these bytes with this Wasmtime.
    unsafe { Component::deserialize(&Engine::new(&config::shared(cfg!(windows)))?, compiled!()) }
}
