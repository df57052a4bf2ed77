//! Samplers.

use std::ffi::c_char;
use std::fmt::Display;
use std::str::FromStr;

use anymetal::{Sampler, SamplerOptions};

use crate::convert::{named, required};
use crate::device::am_device;
use crate::error::{Result, am_status, create, release};

/// How a kernel samples a texture. It suits every device.
pub struct am_sampler(pub(crate) Sampler);

/// Each field is a name, or NULL for the first that its comment lists. Its layout will not change.
#[repr(C)]
pub struct am_sampler_options {
    /// "nearest" or "linear", for a level of detail above zero.
    min_filter: *const c_char,
    /// The same for level zero, which a kernel samples unless it asks for another.
    mag_filter: *const c_char,
    /// For x, y and z: "clamp_to_edge", "repeat", "mirrored_repeat", "clamp_to_zero",
    /// "clamp_to_border" or "mirror_clamp_to_edge".
    address: [*const c_char; 3],
    /// "normalized" or "pixel".
    coord: *const c_char,
    /// "transparent_black", "opaque_black" or "opaque_white".
    border_color: *const c_char,
}

/// Makes a sampler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_sampler_create(
    device: Option<&am_device>,
    options: Option<&am_sampler_options>,
    sampler: Option<&mut *mut am_sampler>,
) -> am_status {
    create(sampler, || {
        let (device, options) = (required(device, "device")?, required(options, "options")?);
        // SAFETY: the caller passes C strings or NULL.
        let options = unsafe {
            let [x, y, z] = options.address.map(|mode| or_default(mode, "address"));
            SamplerOptions::new()
                .min_filter(or_default(options.min_filter, "min_filter")?)
                .mag_filter(or_default(options.mag_filter, "mag_filter")?)
                .address_by_axis([x?, y?, z?])
                .coordinates(or_default(options.coord, "coord")?)
                .border_color(or_default(options.border_color, "border_color")?)
        };
        Ok(am_sampler(device.inner.sampler(&options)?))
    })
}

/// Releases a sampler.
#[unsafe(no_mangle)]
pub extern "C" fn am_sampler_release(sampler: Option<Box<am_sampler>>) {
    release(sampler);
}

/// # Safety
///
/// As for [`named`].
unsafe fn or_default<T: FromStr<Err: Display> + Default>(
    start: *const c_char,
    name: &str,
) -> Result<T> {
    // SAFETY: the caller upholds the same contract.
    let chosen = (!start.is_null()).then(|| unsafe { named(start, name) });
    Ok(chosen.transpose()?.unwrap_or_default())
}
