//! Maps the position of a recent visible byte to its offset in the stream, which also counts gaps.

/// How many stretches are remembered. That is enough, because a match reaches back over fewer visible bytes.
const HISTORY: usize = 128;

/// Visible bytes with no gap between them.
#[derive(Clone, Copy, Default)]
struct Stretch {
    /// The position of the stretch's first byte, counting only visible bytes.
    first: u64,
    /// How many bytes of the stream before this stretch were gaps, or were skipped by the matcher.
    skipped: u64,
}

pub(super) struct Offsets {
    newest: Stretch,
    /// A ring buffer. The next stretch is stored at `count % HISTORY`.
    earlier: [Stretch; HISTORY],
    count: usize,
}

impl Default for Offsets {
    fn default() -> Self {
        Self { newest: Stretch::default(), earlier: [Stretch::default(); HISTORY], count: 0 }
    }
}

impl Offsets {
    /// Notes that the next visible byte, at `position`, has this `offset`. Later bytes are taken to follow it
    /// without a gap.
    #[inline(always)]
    pub(super) fn note(&mut self, position: u64, offset: u64) {
        let skipped = offset.wrapping_sub(position);
        if skipped != self.newest.skipped {
            self.earlier[self.count % HISTORY] = self.newest;
            self.count = self.count.wrapping_add(1);
            self.newest = Stretch { first: position, skipped };
        }
    }

    #[inline(always)]
    pub(super) fn of(&self, position: u64) -> u64 {
        let (mut stretch, mut place) = (self.newest, self.count);
        while stretch.first > position {
            place = place.wrapping_sub(1);
            assert!(self.count.wrapping_sub(place) <= HISTORY, "a match reaches back too far");
            stretch = self.earlier[place % HISTORY];
        }
        position + stretch.skipped
    }
}

#[test]
fn the_last_bytes_are_found_however_many_gaps_there_were() {
    let mut offsets = Offsets::default();
    for position in 0..1000 {
        offsets.note(position, position + position / 3 * 2);
    }
    assert!((700..1000).all(|position| offsets.of(position) == position + position / 3 * 2));
}
