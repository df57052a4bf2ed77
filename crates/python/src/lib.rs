//! `anymetal._native`, the Python face of the `anymetal` crate.
//!
//! It converts objects and errors, and releases the GIL. Every rule about arguments, limits and
//! order belongs to the crate below. Doc comments on classes and methods are their docstrings.

mod argument;
mod array;
mod buffer;
mod commands;
mod convert;
mod ctrl_c;
mod device;
mod dlpack;
mod dtype;
mod encoder;
mod error;
mod event;
mod exit;
mod exporter;
mod internal;
mod kernel;
mod library;
mod mtl;
mod observation;
mod ops;
mod options;
mod sampler;
mod signals;
mod submission;
mod texture;
mod value;
mod wait;

/// The native part of anymetal. Import its names from `anymetal` itself.
#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        argument::{_wait_for_writers, Threadgroup},
        array::_convert_numbers,
        buffer::{_borrow, _lend, _locate_on_gpu, Buffer},
        commands::{CommandBuffer, CommandQueue},
        device::{Device, device, devices},
        dlpack::{_describe_tensor, _relabel_tensor},
        encoder::{BlitEncoder, ComputeEncoder},
        event::Event,
        exit::_begin_exit,
        exporter::Exporter,
        internal::{
            _absent_back_ends, _begin_trace, _cache_folder, _cache_usage, _clear_cache, _code,
            _compile_unit, _compiler, _end_trace, _link_units, _open_interpreter, _passes,
            _set_ziglang, _transfers,
        },
        kernel::Kernel,
        library::{_is_current, _warnings, Library},
        mtl::{
            _bindings, _gpu_address, _math_mode, _new_sampler, _new_texture, _new_texture_in,
            _pixel_formats, _sampler_id, _storage_in, _supports_family, _supports_feature_set,
            _texture_id, ArgumentLayout, ArgumentTable, Arguments, ConstantValues, Heap, HeapShare,
            ResidencySet, Tensor,
        },
        ops::{_binary, _cast, _fill, _matmul, _sum, _unary},
        sampler::Sampler,
        signals::_set_main_thread,
        submission::Submission,
        texture::Texture,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const _LINEAR_TEXTURE_ALIGNMENT: usize = anymetal::mtl::LINEAR_TEXTURE_ALIGNMENT;
}
