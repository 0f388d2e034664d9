//! Verifies ECDSA on three curves of SEC 2. No Rust library has secp128r1, and the other two differ
//! only in their numbers. Every value is public, so the time that it takes may vary.

use num_bigint::BigUint;

/// `None` is the point at infinity.
type Point = Option<(BigUint, BigUint)>;

/// A curve whose coefficient a is -3.
pub(super) struct Curve {
    prime: BigUint,
    order: BigUint,
    generator: Point,
}

impl Curve {
    /// The curve whose numbers have this many bytes.
    pub(super) fn of_size(bytes: usize) -> Option<Self> {
        let numbers = match bytes {
            16 => [
                "FFFFFFFDFFFFFFFFFFFFFFFFFFFFFFFF",
                "FFFFFFFE0000000075A30D1B9038A115",
                "161FF7528B899B2D0C28607CA52C5B86",
                "CF5AC8395BAFEB13C02DA292DDED7A83",
            ],
            24 => [
                "FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEFFFFFFFFFFFFFFFF",
                "FFFFFFFFFFFFFFFFFFFFFFFF99DEF836146BC9B1B4D22831",
                "188DA80EB03090F67CBF20EB43A18800F4FF0AFD82FF1012",
                "07192B95FFC8DA78631011ED6B24CDD573F977A11E794811",
            ],
            28 => [
                "FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF000000000000000000000001",
                "FFFFFFFFFFFFFFFFFFFFFFFFFFFF16A2E0B8F03E13DD29455C5C2A3D",
                "B70E0CBD6BB4BF7F321390B94A03C1D356C21122343280D6115C1D21",
                "BD376388B5F723FB4C22DFE6CD4375A05A07476444D5819985007E34",
            ],
            _ => return None,
        };
        let [prime, order, x, y] = numbers.map(number);
        Some(Self { prime, order, generator: Some((x, y)) })
    }

    pub(super) fn verifies(
        &self,
        key: (BigUint, BigUint),
        message: &BigUint,
        r: &BigUint,
        s: &BigUint,
    ) -> bool {
        let (order, key) = (&self.order, Some(key));
        let is_in_range = |value: &BigUint| value.bits() > 0 && value < order;
        let Some(inverse) = s.modinv(order).filter(|_| is_in_range(r) && is_in_range(s)) else {
            return false;
        };
        let terms = [(message * &inverse % order, &self.generator), (r * &inverse % order, &key)];
        let mut sum = None;
        for bit in (0..order.bits()).rev() {
            sum = self.add(&sum, &sum);
            for (_, point) in terms.iter().filter(|(factor, _)| factor.bit(bit)) {
                sum = self.add(&sum, point);
            }
        }
        sum.is_some_and(|(x, _)| x % order == *r)
    }

    fn add(&self, first: &Point, second: &Point) -> Point {
        let (Some((x1, y1)), Some((x2, y2))) = (first, second) else {
            return first.clone().or_else(|| second.clone());
        };
        let prime = &self.prime;
        let (rise, run) = if first == second {
            (3_u8 * x1 * x1 + prime - 3_u8, 2_u8 * y1)
        } else {
            (y2 + prime - y1, x2 + prime - x1)
        };
        let slope = rise * (run % prime).modinv(prime)? % prime;
        let x = (&slope * &slope + 2_u8 * prime - x1 - x2) % prime;
        let y = (slope * (x1 + prime - &x) + prime - y1) % prime;
        Some((x, y))
    }
}

pub(super) fn number(hex: &str) -> BigUint {
    BigUint::parse_bytes(hex.as_bytes(), 16).expect("a constant in hex")
}
