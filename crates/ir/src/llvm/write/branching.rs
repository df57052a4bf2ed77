//! Writes conditional code, with the phis that merge its results.

use super::writer::{Operand, Writer};
use crate::Type;

/// A [`Writer`], or an emitter that owns one. The closure for each side of a branch gets it back.
pub trait Branching: Sized {
    /// Where the text goes.
    fn writer(&mut self) -> &mut Writer;

    /// Writes an if-else whose sides give values of the same types, and returns their phis.
    fn choose(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Self) -> Vec<Operand>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let out = self.writer();
        let [first, second, end] = [(); 3].map(|()| out.new_label());
        out.branch(condition, first, second);
        out.start(first);
        let (first_values, out) = (then(self), self.writer());
        let first_end = out.current();
        out.jump(end);
        out.start(second);
        let (second_values, out) = (otherwise(self), self.writer());
        let second_end = out.current();
        out.jump(end);
        out.start(end);
        let pairs = first_values.iter().zip(&second_values);
        pairs
            .map(|(a, b)| out.phi(&[(a, first_end), (b, second_end)]))
            .collect()
    }

    /// Writes code that runs only where a scalar condition holds. Its value is zero elsewhere.
    fn guarded(&mut self, condition: &Operand, code: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let out = self.writer();
        let (before, inside, end) = (out.current(), out.new_label(), out.new_label());
        out.branch(condition, inside, end);
        out.start(inside);
        let (value, out) = (code(self), self.writer());
        let inside_end = out.current();
        out.jump(end);
        out.start(end);
        match value.ty {
            Type::Void => value,
            _ => out.phi(&[(&value, inside_end), (&value.like(0u8), before)]),
        }
    }
}

impl Branching for Writer {
    fn writer(&mut self) -> &mut Writer {
        self
    }
}
