//! The Wasmtime settings that the build script and the runtime must agree on.

pub fn shared(windows: bool) -> wasmtime::Config {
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
    config
}
