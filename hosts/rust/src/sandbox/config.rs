//! The Wasmtime settings that the build script and the runtime must agree on.

/// The component is compiled twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// For a modern processor, with 4 GiB of address space in place of bounds checks.
    Fast,
    /// For any processor of the target, and little address space.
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
