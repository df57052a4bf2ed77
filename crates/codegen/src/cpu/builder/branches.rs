//! Branches within one instruction's code, such as between a fast path and its fallback.

use anymetal_ir::llvm::{Branching, Operand, Writer};

use super::Builder;

impl Branching for Builder {
    fn writer(&mut self) -> &mut Writer {
        &mut self.writer
    }
}

impl Builder {
    /// Writes code that runs only if a scalar condition, if there is one, holds. Its value is
    /// zero otherwise.
    pub fn if_then(
        &mut self,
        condition: &Option<Operand>,
        code: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        match condition {
            Some(condition) => self.guarded(condition, code),
            None => code(self),
        }
    }

    /// As [`Self::likely_if_else`], where neither side gives a value.
    pub fn likely_if_else_void(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let expected = self.likely(condition, true);
        self.if_else_void(&expected, then, |out| out.in_cold_code(otherwise));
    }

    /// Writes an if-else whose sides give no value.
    pub fn if_else_void(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let then = |out: &mut Self| {
            then(out);
            Vec::new()
        };
        let otherwise = |out: &mut Self| {
            otherwise(out);
            Vec::new()
        };
        self.choose(condition, then, otherwise);
    }

    /// Writes an if-else whose second side is cold. The sides give values of the same types, and
    /// this gives their phis.
    pub fn likely_if_else(
        &mut self,
        condition: &Operand,
        then: impl FnOnce(&mut Self) -> Vec<Operand>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let expected = self.likely(condition, true);
        self.choose(&expected, then, |out| out.in_cold_code(otherwise))
    }

    fn in_cold_code<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        let result = code(self);
        self.is_cold = was_cold;
        result
    }
}
