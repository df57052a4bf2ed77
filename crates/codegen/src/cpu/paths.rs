//! Branches within one instruction's code, such as between a quick way and a general one.

use anymetal_ir::llvm::{Branching, Operand, Writer};

use super::emitter::Emitter;

impl Branching for Emitter<'_> {
    fn writer(&mut self) -> &mut Writer {
        &mut self.out
    }
}

impl Emitter<'_> {
    /// Writes code that runs only if a scalar condition, if there is one, holds. Its value is
    /// zero otherwise.
    pub fn when(
        &mut self,
        condition: &Option<Operand>,
        code: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        match condition {
            Some(condition) => self.guarded(condition, code),
            None => code(self),
        }
    }

    /// Writes a likely path and another, neither of which gives a value.
    pub fn usually_do(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let expected = self.out.likely(condition, true);
        self.either(&expected, then, |emitter| emitter.coldly(otherwise));
    }

    /// Writes two paths that give no value.
    pub fn either(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let then = |emitter: &mut Self| {
            then(emitter);
            Vec::new()
        };
        let otherwise = |emitter: &mut Self| {
            otherwise(emitter);
            Vec::new()
        };
        self.choose(condition, then, otherwise);
    }

    /// Writes a likely path and another, which give values of the same types, and merges those.
    pub fn usually(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Self) -> Vec<Operand>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let expected = self.out.likely(condition, true);
        self.choose(&expected, then, |emitter| emitter.coldly(otherwise))
    }

    fn coldly<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        let result = code(self);
        self.is_cold = was_cold;
        result
    }
}
