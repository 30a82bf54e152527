"""Words and bounded integers as circuits. Bits are listed from the least significant."""

from collections.abc import Sequence
from typing import NamedTuple

from falsum.checking.circuit import FALSE, TRUE, Circuit
from falsum.checking.frontends.smv.syntax import MAX_WIDTH

Bits = Sequence[int]


class Integer(NamedTuple):
    """The number `low + bits`, which never exceeds `high`. Adding a constant costs no gate."""

    bits: Bits
    low: int
    high: int


def exactly(number: int) -> Integer:
    return Integer((), number, number)


def constant_bits(number: int, width: int) -> list[int]:
    return [TRUE if number >> position & 1 else FALSE for position in range(width)]


def fitted(bits: Bits, width: int, filler: int = FALSE) -> list[int]:
    return [*bits[:width], *[filler] * (width - len(bits))]


def inverted(bits: Bits) -> list[int]:
    return [-bit for bit in bits]


def as_integer(bits: Bits, signed: bool) -> Integer:
    low = -(signed << (len(bits) - 1))
    return Integer([*bits[:-1], -bits[-1] if signed else bits[-1]], low, low + 2 ** len(bits) - 1)


class Arithmetic:
    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit

    # Words of one width, which wrap.

    def choose(self, guard: int, then: Bits, otherwise: Bits) -> list[int]:
        return [self.circuit.ite(guard, a, b) for a, b in zip(then, otherwise, strict=True)]

    def equal(self, a: Bits, b: Bits) -> int:
        return self.circuit.all_of(map(self.circuit.same, a, b))

    def below(self, a: Bits, b: Bits) -> int:
        result = FALSE
        for x, y in zip(a, b, strict=True):
            result = self.circuit.ite(self.circuit.same(x, y), result, y)
        return result

    def add(self, a: Bits, b: Bits, carry: int = FALSE) -> list[int]:
        total = []
        for x, y in zip(a, b, strict=True):
            alike = self.circuit.same(x, y)
            total.append(self.circuit.same(alike, carry))
            carry = self.circuit.ite(alike, x, carry)
        return total

    def subtract(self, a: Bits, b: Bits) -> list[int]:
        return self.add(a, inverted(b), TRUE)

    def negate_if(self, condition: int, a: Bits) -> list[int]:
        return self.add([self.circuit.same(bit, -condition) for bit in a], fitted((), len(a)), condition)

    def multiply(self, a: Bits, b: Bits) -> list[int]:
        if a.count(FALSE) > b.count(FALSE):
            a, b = b, a
        total = fitted((), len(a))
        for shift, bit in enumerate(b):
            if bit != FALSE:
                total[shift:] = self.add(
                    total[shift:], [self.circuit.both(bit, x) for x in a[: len(a) - shift]]
                )
        return total

    def divide(self, a: Bits, b: Bits, signed: bool) -> tuple[list[int], list[int]]:
        """The quotient, truncated toward zero, and the remainder."""
        a_negative, b_negative = (a[-1], b[-1]) if signed else (FALSE, FALSE)
        divisor = self.negate_if(b_negative, b)
        while len(divisor) > 1 and divisor[-1] == FALSE:
            divisor.pop()
        divisor.append(FALSE)
        quotient, rest = [], fitted((), len(divisor))
        for bit in reversed(self.negate_if(a_negative, a)):
            rest = [bit, *rest[:-1]]
            quotient.append(-self.below(rest, divisor))
            rest = self.choose(quotient[-1], self.subtract(rest, divisor), rest)
        opposite = -self.circuit.same(a_negative, b_negative)
        return self.negate_if(opposite, quotient[::-1]), self.negate_if(a_negative, fitted(rest[:-1], len(a)))

    def shift_right(self, a: Bits, amount: Integer, filler: int) -> Bits:
        """For an amount from 0 to the width."""
        for position, bit in enumerate(self.rebased(amount, 0, len(a).bit_length())):
            a = self.choose(bit, fitted(a[1 << position :], len(a), filler), a)
        return a

    # Integers, which never wrap.

    def rebased(self, a: Integer, base: int, width: int) -> list[int]:
        """The low bits of `a - base`."""
        if width > MAX_WIDTH + 2:
            raise OverflowError
        if not a.bits:
            return constant_bits(a.low - base, width)
        bits = fitted(a.bits, width)
        return bits if a.low == base else self.add(bits, constant_bits(a.low - base, width))

    def _aligned(self, a: Integer, b: Integer) -> tuple[list[int], list[int]]:
        low = min(a.low, b.low)
        width = (max(a.high, b.high) - low).bit_length()
        return self.rebased(a, low, width), self.rebased(b, low, width)

    def _from_complement(self, bits: Bits, low: int, high: int) -> Integer:
        width = (high - low).bit_length()
        return Integer(self.add(bits[:width], constant_bits(-low, width)), low, high)

    def equals(self, a: Integer, b: Integer) -> int:
        return FALSE if a.high < b.low or b.high < a.low else self.equal(*self._aligned(a, b))

    def less(self, a: Integer, b: Integer) -> int:
        return TRUE if a.high < b.low else FALSE if a.low >= b.high else self.below(*self._aligned(a, b))

    def within(self, a: Integer, values: range) -> int:
        return self.circuit.both(-self.less(a, exactly(values.start)), self.less(a, exactly(values.stop)))

    def select(self, guard: int, then: Integer, otherwise: Integer) -> Integer:
        if abs(guard) == TRUE:
            return then if guard == TRUE else otherwise
        bits = self.choose(guard, *self._aligned(then, otherwise))
        return Integer(bits, min(then.low, otherwise.low), max(then.high, otherwise.high))

    def sum(self, a: Integer, b: Integer) -> Integer:
        low, high = a.low + b.low, a.high + b.high
        width = (high - low).bit_length()
        return Integer(self.add(self.rebased(a, a.low, width), fitted(b.bits, width)), low, high)

    def negative(self, a: Integer) -> Integer:
        return Integer(self.subtract(constant_bits(a.high - a.low, len(a.bits)), a.bits), -a.high, -a.low)

    def product(self, a: Integer, b: Integer) -> Integer:
        corners = [x * y for x in (a.low, a.high) for y in (b.low, b.high)]
        low, high = min(corners), max(corners)
        width = max(high, -low, high - low).bit_length()
        if low == high and width <= MAX_WIDTH:
            return exactly(low)
        return self._from_complement(
            self.multiply(self.rebased(a, 0, width), self.rebased(b, 0, width)), low, high
        )

    def division(self, a: Integer, b: Integer) -> tuple[Integer, Integer]:
        signed = min(a.low, b.low) < 0
        largest_a, largest_b = max(a.high, -a.low), max(b.high, -b.low, 1)
        width = max(largest_a, largest_b).bit_length() + signed
        quotient, rest = self.divide(self.rebased(a, 0, width), self.rebased(b, 0, width), signed)
        most = largest_a // max(b.low, -b.high, 1)
        rest_low, rest_high = max(min(a.low, 0), 1 - largest_b), min(max(a.high, 0), largest_b - 1)
        return self._from_complement(quotient, -most * signed, most), self._from_complement(
            rest, rest_low, rest_high
        )
