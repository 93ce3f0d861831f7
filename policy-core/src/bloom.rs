//! A set that may wrongly say yes, and answers with one memory access.

pub(crate) struct Bloom {
    /// A power of two in length, and at least two.
    words: Vec<u64>,
    shift: u32,
}

#[inline(always)]
pub(crate) fn hash(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Default for Bloom {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Bloom {
    pub(crate) fn new(words: usize) -> Self {
        let words = words.max(2).next_power_of_two();
        Self { words: vec![0; words], shift: 64 - words.trailing_zeros() }
    }

    pub(crate) fn insert(&mut self, key: u64) {
        let hash = hash(key);
        if let Some(word) = self.words.get_mut((hash >> self.shift) as usize) {
            *word |= 1u64.wrapping_shl((hash >> 32) as u32) | 1u64.wrapping_shl(key as u32);
        }
    }

    /// A copy of the fields, which a hot loop can keep in registers.
    #[inline(always)]
    pub(crate) fn view(&self) -> View<'_> {
        View { words: &self.words, shift: self.shift }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    words: &'a [u64],
    shift: u32,
}

impl View<'_> {
    /// The lowest bit is set if `key` may be present. Callers OR several answers and branch once.
    #[inline(always)]
    pub(crate) fn probe(self, key: u64) -> u64 {
        let hash = hash(key);
        // SAFETY: `shift` leaves exactly as many bits as index `words`; see `Bloom::new`.
        let word = unsafe { *self.words.get_unchecked((hash >> self.shift) as usize) };
        word.wrapping_shr((hash >> 32) as u32) & word.wrapping_shr(key as u32)
    }

    #[inline(always)]
    pub(crate) fn contains(self, key: u64) -> bool {
        self.probe(key) & 1 == 1
    }
}
