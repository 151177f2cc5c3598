//! How distinct keys grow with rows.

/// Each row draws its key from `space` keys, so `m` rows bring `space * (1 - exp(-m / space))` distinct ones.
#[derive(Clone, Copy, Debug)]
pub struct KeyCurve {
    space: f64,
    /// The part of the space that counts; a first-level map takes the rest.
    share: f64,
}

impl KeyCurve {
    /// Every row has a new key.
    pub const UNIQUE: Self = Self { space: f64::INFINITY, share: 1.0 };
    /// With this many rows for each key, every key is met.
    const SATURATED: f64 = 40.0;

    /// The curve on which `rows` rows bring `keys` keys.
    pub fn through(rows: f64, keys: f64) -> Self {
        let ratio = keys / rows;
        if keys < 1.0 || ratio > 0.9999 {
            return Self::UNIQUE;
        }
        // Newton's method for x = rows / space, from a guess that is right at both extremes.
        let mut x = 1.0 / ratio - ratio;
        if x < Self::SATURATED {
            for _ in 0..3 {
                let met = -libm::expm1(-x);
                x -= (met - ratio * x) / (1.0 - met - ratio);
            }
        }
        Self { space: rows / x, share: 1.0 }
    }

    /// The same rows, when so many keys are kept elsewhere.
    #[must_use]
    pub fn without(self, keys: f64) -> Self {
        Self { share: (1.0 - keys / self.space).max(0.0), ..self }
    }

    pub fn keys(self, rows: f64) -> f64 {
        match rows / self.space {
            0.0 => rows,
            x if x > Self::SATURATED => self.space * self.share,
            x => -self.space * self.share * libm::expm1(-x),
        }
    }

    /// The rows that it takes to meet `keys` keys; infinite if there are not so many.
    pub fn rows(self, keys: f64) -> f64 {
        match keys / (self.space * self.share) {
            0.0 => keys,
            part if part < 1.0 => -self.space * libm::log1p(-part),
            _ => f64::INFINITY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_passes_through_its_point() {
        for keys in [3.0, 1e3, 5e4, 5e5, 9.9e5] {
            let curve = KeyCurve::through(1e6, keys);
            assert!((curve.keys(1e6) / keys - 1.0).abs() < 1e-3, "{keys}");
            assert!((curve.keys(curve.rows(keys / 2.0)) / keys - 0.5).abs() < 1e-9, "{keys}");
        }
    }
}
