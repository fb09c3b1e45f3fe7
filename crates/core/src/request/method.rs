/// A request's method, sorted once so that finding its cost takes no comparison of text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum MethodClass {
    Get,
    Head,
    Post,
    Put,
    Delete,
    #[default]
    Missing,
    Other,
}

impl MethodClass {
    /// The spelling of each class but `Other`, in the order of the variants.
    pub(crate) const NAMES: [&str; 6] = ["GET", "HEAD", "POST", "PUT", "DELETE", ""];

    #[inline]
    pub(crate) fn of(method: &str) -> Self {
        // Clearing bit 5 turns lower-case letters, and no other byte, into upper-case ones.
        let is = |name: &[u8]| method.bytes().map(|byte| byte & !0x20).eq(name.iter().copied());
        match method.len() {
            0 => Self::Missing,
            3 if is(b"GET") => Self::Get,
            3 if is(b"PUT") => Self::Put,
            4 if is(b"POST") => Self::Post,
            4 if is(b"HEAD") => Self::Head,
            6 if is(b"DELETE") => Self::Delete,
            _ => Self::Other,
        }
    }
}
