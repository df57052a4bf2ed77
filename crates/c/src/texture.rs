//! Textures.

use std::ffi::{c_char, c_void};

use anymetal::Texture;

use crate::arena::WithArena;
use crate::convert::{bytes_mut, items, named, required};
use crate::device::am_device;
use crate::error::{Result, am_status, call, call_with_output, create, refuse, release};
use crate::reflection::{am_scalar, encode_scalar};

/// An image that kernels read, write and sample. On the host its texels lie row by row, with no
/// padding.
pub struct am_texture {
    pub(crate) inner: Texture,
    info: WithArena<am_texture_info>,
}

/// What a texture holds.
#[repr(C)]
pub struct am_texture_info {
    kind: *const c_char,
    format: *const c_char,
    /// The type in which each channel is stored.
    scalar: am_scalar,
    channels: u32,
    /// The number of axes, counting that of an array's layers.
    axes: usize,
    /// The texels along each axis, from the width to any layers, and 1 for the others.
    lengths: [usize; 3],
    /// Of all its texels, in bytes.
    size: usize,
}

/// Makes a texture whose bytes are all zero. `kind` is "1d", "1d_array", "2d", "2d_array" or "3d",
/// and `format` a name such as "rgba8unorm" or "r32float". An array's layers follow its other axes,
/// and an axis that the kind lacks has the length 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_texture_create(
    device: Option<&am_device>,
    kind: *const c_char,
    format: *const c_char,
    width: usize,
    height: usize,
    depth: usize,
    texture: Option<&mut *mut am_texture>,
) -> am_status {
    create(texture, || {
        let device = &required(device, "device")?.inner;
        // SAFETY: the caller passes C strings.
        let (kind, format) = unsafe { (named(kind, "kind")?, named(format, "format")?) };
        let inner = device.blank_texture(kind, [width, height, depth], format)?;
        let info = WithArena::new(|arena| am_texture_info {
            kind: arena.text(kind.name()),
            format: arena.text(format.name()),
            scalar: encode_scalar(format.scalar()),
            channels: format.channels() as u32,
            axes: kind.axes(),
            lengths: inner.size(),
            size: inner.byte_len(),
        });
        Ok(am_texture { inner, info })
    })
}

/// Describes a texture, for as long as this handle lives.
#[unsafe(no_mangle)]
pub extern "C" fn am_texture_get_info(
    texture: Option<&am_texture>,
    info: Option<&mut *const am_texture_info>,
) -> am_status {
    call_with_output(info, || Ok(required(texture, "texture")?.info.pointer))
}

/// Waits for work that writes the texture, and copies all its texels, of `size` bytes, to `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_texture_read(
    texture: Option<&am_texture>,
    data: *mut c_void,
    size: usize,
) -> am_status {
    call(|| {
        let texture = whole(texture, size)?;
        // SAFETY: the caller passes room for `size` bytes, which are only written.
        unsafe { bytes_mut(data.cast(), size, "data")? }.copy_from_slice(&texture.to_vec()?);
        Ok(())
    })
}

/// Waits for work that uses the texture, and replaces all its texels with `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_texture_write(
    texture: Option<&am_texture>,
    data: *const c_void,
    size: usize,
) -> am_status {
    call(|| {
        let texture = whole(texture, size)?;
        // SAFETY: the caller passes `size` bytes.
        Ok(texture.copy_from(unsafe { items(data.cast::<u8>(), size, "data")? })?)
    })
}

/// Releases a texture. Its memory lives on while unfinished work uses it.
#[unsafe(no_mangle)]
pub extern "C" fn am_texture_release(texture: Option<Box<am_texture>>) {
    release(texture);
}

/// The texture of the argument called `name`.
pub(crate) fn inner<'a>(texture: Option<&'a am_texture>, name: &str) -> Result<&'a Texture> {
    Ok(&required(texture, name)?.inner)
}

/// The texture, if it has `size` bytes.
fn whole(texture: Option<&am_texture>, size: usize) -> Result<&Texture> {
    let texture = inner(texture, "texture")?;
    if size != texture.byte_len() {
        refuse!("the texture has {} bytes, not {size}", texture.byte_len());
    }
    Ok(texture)
}
