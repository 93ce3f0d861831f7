//! The Wasmtime settings that the build script and the runtime must agree on.

/// The two builds of the component's machine code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// Needs a modern processor, and reserves 4 GiB of address space to avoid bounds checks.
    Fast,
    /// Runs on any processor of the target, and needs little address space.
    Portable,
}

pub fn shared(variant: Variant, windows: bool) -> wasmtime::Config {
    let mut config = wasmtime::Config::new();
    config
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .debug_symbols(false)
        .native_unwind_info(windows)
        // The data segment is small: copying it costs less than mapping it, and takes no descriptor.
        .memory_init_cow(false)
        // Mach ports need a thread of their own, which a `fork` would leave behind.
        .macos_use_mach_ports(false);
    if variant == Variant::Portable {
        config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
    }
    config
}
