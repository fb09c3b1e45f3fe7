/// How much work a row does.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Multiplies the size of each workload.
    pub scale: f64,
    /// How many times each side of a comparison is measured.
    pub rounds: usize,
}

impl Settings {
    /// Returns a workload's `usual` size at the chosen scale.
    pub fn size(&self, usual: u64) -> u64 {
        (usual as f64 * self.scale).ceil() as u64
    }
}
