//! Lets an environment variable choose an older instruction set than the hardware's best.

use anymetal_process::environment;

use crate::{Error, Result};

/// The target that `variable` names, if it is set. It must be one of those that are `usable` on
/// this `hardware`.
pub(crate) fn read<T: Copy>(
    variable: &str,
    hardware: &str,
    usable: impl Iterator<Item = T>,
    name_of: impl Fn(T) -> String,
) -> Result<Option<T>> {
    let Some(name) = environment::text(variable) else {
        return Ok(None);
    };
    let (names, targets): (Vec<_>, Vec<_>) = usable.map(|each| (name_of(each), each)).unzip();
    match names.iter().position(|each| *each == name) {
        Some(position) => Ok(Some(targets[position])),
        None => Err(Error::Device(format!(
            "{variable} is {name:?}, but this {hardware} can run only {}",
            names.join(", ")
        ))),
    }
}
