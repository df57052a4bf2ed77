//! Finds devices by id, and opens each once.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anymetal_hal::Backend;
use anymetal_process::environment;

use crate::{Device, Error, Result, suggest};

static OPEN: Mutex<Vec<Device>> = Mutex::new(Vec::new());

impl Device {
    /// The device that `ANYMETAL_DEVICE` names, or else the first present of `metal`, `cuda` and
    /// `cpu`.
    pub fn system_default() -> Result<Self> {
        if let Some(id) = environment::os_string("ANYMETAL_DEVICE") {
            let name_variable = |error| Error::device(format!("ANYMETAL_DEVICE: {error}"));
            return Self::open(&id.to_string_lossy()).map_err(name_variable);
        }
        open_best()
    }

    /// The device with an id such as `metal`, `cuda`, `cuda:1`, `cpu` or `check`. An absent one is
    /// an error.
    pub fn open(id: &str) -> Result<Self> {
        let (name, index) = id.split_once(':').unwrap_or((id, "0"));
        let backend = Backend::PUBLIC
            .into_iter()
            .find(|backend| backend.name() == name);
        match (backend, index.parse()) {
            (Some(backend), Ok(index)) => open(backend, index),
            _ => {
                // The nearest name would be bad advice: for `gpu` it is `cpu`.
                let names = suggest::quoted(Backend::PUBLIC.map(Backend::name), ", ");
                Err(Error::device(format!(
                    "there is no device `{id}`; an id is one of {names}, or numbered as in `cuda:1`"
                )))
            }
        }
    }

    /// Every device that is present and can be opened, best first. `check` comes last.
    pub fn all() -> Vec<Self> {
        Backend::PUBLIC
            .into_iter()
            .flat_map(|backend| {
                (0..backend.count().unwrap_or(0)).map(move |index| open(backend, index))
            })
            .flatten()
            .collect()
    }
}

pub(crate) fn open_best() -> Result<Device> {
    let present = Backend::DEFAULTS
        .into_iter()
        .find(|backend| backend.count().is_ok());
    open(present.unwrap_or(Backend::Cpu), 0)
}

pub(crate) fn open(backend: Backend, index: usize) -> Result<Device> {
    let name = backend.name();
    let id = if index == 0 {
        name.to_owned()
    } else {
        format!("{name}:{index}")
    };
    let find = |open: &[Device]| open.iter().find(|device| device.id() == id).cloned();
    if let Some(device) = find(&lock()) {
        return Ok(device);
    }
    let absent = |reason| Error::device(format!("the device `{id}` is not available: {reason}"));
    let count = backend.count().map_err(|error| absent(error.to_string()))?;
    if index >= count {
        return Err(absent(format!(
            "this machine has {count} of that kind, counted from 0"
        )));
    }
    // Opening is slow, so it is not done under the lock; of two racing threads, one wins.
    let opened = backend
        .open(index)
        .map_err(|error| absent(error.to_string()))?;
    let device = Device::new(id.clone(), opened)?;
    let mut open = lock();
    Ok(find(&open).unwrap_or_else(|| {
        open.push(device.clone());
        device
    }))
}

/// Calls [`Device::interrupt`] on each device that has been opened.
pub fn interrupt_all() {
    opened().iter().for_each(Device::interrupt);
}

/// The devices that have been opened.
pub(crate) fn opened() -> Vec<Device> {
    lock().clone()
}

fn lock() -> MutexGuard<'static, Vec<Device>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}
