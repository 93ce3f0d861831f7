//! Zeroes every allocation as it is freed, so that a pooled instance keeps nothing of its last call.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static WIPING: AtomicBool = AtomicBool::new(true);

/// Turns wiping off, for an instance that holds secrets all its life and is then discarded.
pub fn stop() {
    WIPING.store(false, Relaxed);
}

/// Starts a large block on a cache line, for the host's copy into it and for vector loads.
fn placed(layout: Layout) -> Layout {
    if layout.size() < 16 << 10 { layout } else { layout.align_to(64).unwrap_or(layout) }
}

struct Wiping;

#[global_allocator]
static ALLOCATOR: Wiping = Wiping;

// SAFETY: forwards to `System`, and writes only to a block that the caller is giving up. The
// default `realloc` goes through `dealloc`, so a moved block is wiped too.
unsafe impl GlobalAlloc for Wiping {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller meets the same requirements that `System.alloc` has.
        unsafe { System.alloc(placed(layout)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `block` is a live allocation of `layout`.
        unsafe {
            if WIPING.load(Relaxed) {
                block.write_bytes(0, layout.size());
            }
            System.dealloc(std::hint::black_box(block), placed(layout));
        }
    }
}
