//! `memcmp`, a word at a time. The one that Rust links for Wasm takes a byte at a time, and every
//! comparison of two names or keys goes through it.

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(one: *const u8, other: *const u8, length: usize) -> i32 {
    let mut at = 0;
    // SAFETY: the caller vouches for `length` bytes at each address, and no read goes past that.
    unsafe {
        while length - at >= 8
            && one.add(at).cast::<u64>().read_unaligned() == other.add(at).cast::<u64>().read_unaligned()
        {
            at += 8;
        }
        // Most comparisons are of equal texts. With under 8 bytes left, comparing the last 8 proves equality.
        let last = |bytes: *const u8| bytes.add(length - 8).cast::<u64>().read_unaligned();
        if length >= 8 && length - at < 8 && last(one) == last(other) {
            return 0;
        }
        while at < length {
            let difference = i32::from(*one.add(at)) - i32::from(*other.add(at));
            if difference != 0 {
                return difference;
            }
            at += 1;
        }
    }
    0
}
