use std::{
    cmp::Ordering,
    ops::{Add, Div, Mul, Sub},
};

/// An exact number, in lowest terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fraction(i128, i128);

impl Fraction {
    pub(crate) const ZERO: Self = Self(0, 1);

    pub(crate) fn new(over: u64, under: u64) -> Self {
        Self::reduced(over.into(), under.into())
    }

    fn reduced(over: i128, under: i128) -> Self {
        let (mut a, mut b) = (over.abs(), under);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        Self(over / a, under / a)
    }

    pub(crate) fn floor(self) -> u64 {
        self.0.div_euclid(self.1).try_into().unwrap()
    }

    pub(crate) fn ceil(self) -> u64 {
        self.floor() + u64::from(self.1 != 1)
    }
}

impl From<u64> for Fraction {
    fn from(whole: u64) -> Self {
        Self::new(whole, 1)
    }
}

impl Add for Fraction {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::reduced(self.0 * other.1 + other.0 * self.1, self.1 * other.1)
    }
}

impl Sub for Fraction {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::reduced(self.0 * other.1 - other.0 * self.1, self.1 * other.1)
    }
}

impl Mul for Fraction {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::reduced(self.0 * other.0, self.1 * other.1)
    }
}

impl Div for Fraction {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        Self::reduced(self.0 * other.1, self.1 * other.0)
    }
}

impl Ord for Fraction {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0 * other.1).cmp(&(other.0 * self.1))
    }
}

impl PartialOrd for Fraction {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
