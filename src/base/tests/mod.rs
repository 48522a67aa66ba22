//! Seeded property tests, and the generator that other layers' tests share.

mod durations;

/// SplitMix64.
pub(crate) struct Dice(u64);

impl Dice {
    pub(crate) fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % limit
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }

    /// From 1 to `most` of `pieces`, joined.
    pub(crate) fn text(&mut self, pieces: &[&str], most: u64) -> String {
        (0..=self.below(most)).map(|_| self.pick(pieces)).collect()
    }
}

/// Runs `property` once for each seed. A failure's output names the seed.
pub(crate) fn for_seeds(count: u64, mut property: impl FnMut(&mut Dice)) {
    struct Report(u64);
    impl Drop for Report {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("with seed {}", self.0);
            }
        }
    }
    for seed in 0..count {
        let _report = Report(seed);
        property(&mut Dice(seed));
    }
}
