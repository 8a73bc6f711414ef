//! The primitives that take more care over floats than a plain sum.

use bytemuck::{Pod, Zeroable};

use super::Primitive;

/// A sum, and the rounding errors made on the way to it.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Compensated {
    /// The sum as it rounded.
    pub sum: f64,
    /// What that lacks.
    pub error: f64,
}

impl Compensated {
    /// The sum of one value.
    #[inline(always)]
    pub fn of(value: f64) -> Self {
        Self { sum: value, error: -0.0 }
    }

    /// Adds `value`. Knuth's two-sum finds the same error as Neumaier's, without a branch.
    #[inline(always)]
    #[must_use]
    pub fn plus(self, value: f64) -> Self {
        let sum = self.sum + value;
        let taken = sum - self.sum;
        Self { sum, error: self.error + ((self.sum - (sum - taken)) + (value - taken)) }
    }

    /// The corrected sum.
    #[inline(always)]
    pub fn total(self) -> f64 {
        // An infinite sum has a NaN error, and adding a zero one could flip the sign of a zero sum.
        if self.error.is_finite() && self.error != 0.0 { self.sum + self.error } else { self.sum }
    }
}

impl Primitive for Compensated {
    const EMPTY: Self = Self { sum: f64::EMPTY, error: 0.0 };

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        *self = self.plus(other.sum);
        self.error += other.error;
    }
}

/// The spread of some values.
///
/// The mean is kept as a distance from one of them, so that a large common part, as in 1e9 + noise,
/// costs no digits. Merging follows Chan's pairwise update.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Moments {
    /// The number of values.
    pub count: f64,
    /// One of the values, or the float nearest to it.
    pub base: f64,
    /// The mean, less the base.
    pub mean: f64,
    /// The sum of the squared distances from the mean.
    pub squares: f64,
}

impl Moments {
    /// The spread of one value.
    #[inline(always)]
    pub fn of(value: f64) -> Self {
        Self { count: 1.0, base: value, ..Self::EMPTY }
    }

    /// Merges [the spread of](Self::of) `value`, in fewer steps.
    #[inline(always)]
    pub fn add(&mut self, value: f64) {
        if self.count == 0.0 {
            return *self = Self::of(value);
        }
        let (count, gap) = (self.count + 1.0, value - self.base - self.mean);
        let step = gap / count;
        (self.mean, self.squares) = (self.mean + step, self.squares + step * self.count * gap);
        self.count = count;
    }

    /// The sample variance of two values or more. NaN if any of them is not finite.
    #[inline(always)]
    pub fn variance(self) -> f64 {
        let is_finite = self.base.is_finite() & self.mean.is_finite();
        if is_finite { self.squares / (self.count - 1.0) } else { f64::NAN }
    }
}

impl Primitive for Moments {
    const EMPTY: Self = Self { count: 0.0, base: 0.0, mean: 0.0, squares: 0.0 };

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        if other.count == 0.0 {
            return;
        }
        let base = std::hint::select_unpredictable(self.count == 0.0, other.base, self.base);
        let (count, gap) = (self.count + other.count, other.base - base + other.mean - self.mean);
        let step = gap * (other.count / count);
        let squares = self.squares + other.squares + step * self.count * gap;
        *self = Self { count, base, mean: self.mean + step, squares };
    }
}

/// The two sums of a weighted mean.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Weighted {
    /// Of each value times its weight.
    pub products: f64,
    /// Of the weights.
    pub weights: f64,
}

impl Weighted {
    /// The sums of one row.
    #[inline(always)]
    pub fn of(value: f64, weight: f64) -> Self {
        Self { products: value * weight, weights: weight }
    }
}

impl Primitive for Weighted {
    const EMPTY: Self = Self { products: f64::EMPTY, weights: f64::EMPTY };

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        self.products += other.products;
        self.weights += other.weights;
    }
}
